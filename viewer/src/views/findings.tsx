// NaNs, lint and validation, each linked to its events.

import { useState } from "preact/hooks";
import type { Finding, Findings, NanSearch, Values } from "../answers";
import { type Asked, useAsk } from "../ask";
import { useFile } from "../file";
import { OriginCard } from "../frame/pixel_story";
import { Card } from "../parts/controls";
import { EventLink, Link, ObjectLink } from "../parts/links";
import { Loaded, Notes, Prose } from "../parts/loaded";
import { Pager } from "../parts/table";
import { Priority } from "../server";
import { count, counted, siteText, spaced } from "../words";

const TOP_FINDINGS = 4;
const PAGE_ROWS = 50;
// The search reads back much of what each draw writes.
const MOST_DRAWS_SEARCHED_UNASKED = 20_000;

function FindingCard({ finding, brief }: { finding: Finding; brief?: boolean }) {
  const { rule, severity, certainty, event, path, why, fix, earlier } = finding;
  const other = (earlier && typeof earlier === "object" ? (earlier as Values).event : earlier) as
    number | null | undefined;
  const more = [...(other != null ? [other] : []), ...(finding.events ?? [])].filter((one) => one !== event);
  return (
    <article class={`finding ${severity}${brief ? " brief" : ""}`}>
      <div class="line spread">
        <b class="clipped">{rule.startsWith("VUID") ? rule : spaced(rule)}</b>
        <span class="line">
          {!brief && <span class="chip">{certainty}</span>}
          <span class={`chip ${severity}`}>{severity}</span>
        </span>
      </div>
      <p>
        <Prose text={why} />
      </p>
      {!brief && fix && (
        <p class="note">
          Fix: <Prose text={fix} />
        </p>
      )}
      <div class="line wraps">
        {event !== null && <EventLink event={event} path={path} />}
        {!brief && more.map((one) => <EventLink event={one} />)}
        {!brief && finding.objects?.map((object) => object.id != null && <ObjectLink object={object} />)}
        {finding.count! > 1 && <small>{count(finding.count!)} times</small>}
      </div>
    </article>
  );
}

function NotFinite({ isWanted }: { isWanted: boolean }) {
  const [isAsked, setAsked] = useState(false);
  const asked = useAsk<NanSearch>("nan", (isWanted || isAsked) && {}, {
    priority: isAsked ? Priority.wanted : Priority.extra - 0.5,
  });
  if (!isWanted && !isAsked) return <button onClick={() => setAsked(true)}>Search for NaNs and infinities</button>;
  return (
    <Loaded from={asked} doing="Searching for NaNs">
      {({ first, origin, left_over, notes }) => (
        <>
          {first ? (
            <OriginCard
              origin={origin}
              title={`${first.kind === "nan" ? "A NaN" : "An infinity"} is written to ${siteText(first)}`}
            />
          ) : (
            <p class={notes.length > 0 ? "note" : "note passed"}>
              Nothing {notes.length > 0 && "that could be searched "}writes a NaN or an infinity.
            </p>
          )}
          <Notes notes={[...left_over.map((site) => `One is left from before in ${siteText(site)}.`), ...notes]} />
        </>
      )}
    </Loaded>
  );
}

function useIsSearchedUnasked() {
  const { isEager, info } = useFile();
  return isEager && info.counts.draws <= MOST_DRAWS_SEARCHED_UNASKED;
}

export function TopFindings() {
  const lint = useAsk<Findings>("lint", { offset: 0, limit: PAGE_ROWS });
  return (
    <Card
      title="Findings"
      aside={<Link to={{ view: "findings" }}>{lint.answer?.total ? `All ${lint.answer.total}` : "More checks"}</Link>}
    >
      <NotFinite isWanted={useIsSearchedUnasked()} />
      <Loaded from={lint} doing="Looking for mistakes and waste">
        {({ findings }) =>
          findings.length === 0 ? (
            <p class="note passed">No lint rule finds anything.</p>
          ) : (
            findings.slice(0, TOP_FINDINGS).map((finding) => <FindingCard finding={finding} brief />)
          )
        }
      </Loaded>
    </Card>
  );
}

function FindingList(props: {
  from: Asked<Findings>;
  doing: string;
  offset: number;
  onMove: (offset: number) => void;
}) {
  return (
    <Loaded from={props.from} doing={props.doing}>
      {({ findings, total, missing }) => (
        <>
          <p class={total === 0 && !missing?.length ? "note passed" : "note"}>
            {total === 0 ? "Nothing was found." : counted(total, "finding")}
          </p>
          <Notes notes={missing} />
          <Pager offset={props.offset} size={PAGE_ROWS} total={total} onMove={props.onMove} />
          {findings.map((finding) => (
            <FindingCard finding={finding} />
          ))}
        </>
      )}
    </Loaded>
  );
}

export function AllFindings() {
  const [lintOffset, setLintOffset] = useState(0);
  const [validationOffset, setValidationOffset] = useState<number>();
  const lint = useAsk<Findings>("lint", { offset: lintOffset, limit: PAGE_ROWS });
  const validation = useAsk<Findings>(
    "validate",
    validationOffset !== undefined && { offset: validationOffset, limit: PAGE_ROWS },
  );
  const isSearched = useIsSearchedUnasked();
  const lintCard = (
    <Card title="Mistakes and waste">
      <FindingList from={lint} doing="Looking for mistakes and waste" offset={lintOffset} onMove={setLintOffset} />
    </Card>
  );
  if (!useFile().canReplay) return <div class="page">{lintCard}</div>;
  return (
    <div class="page">
      <Card title="NaNs and infinities">
        <NotFinite isWanted={isSearched} />
      </Card>
      <Card title="Validation">
        {validationOffset === undefined && (
          <button onClick={() => setValidationOffset(0)}>Run the validation layer</button>
        )}
        <FindingList from={validation} doing="Validating" offset={validationOffset ?? 0} onMove={setValidationOffset} />
      </Card>
      {lintCard}
    </div>
  );
}
