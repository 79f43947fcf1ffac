// What crashed or hung the GPU.

import { useState } from "preact/hooks";
import type { Crash, CrashNode, Values } from "../answers";
import { useAsk } from "../ask";
import { useFile } from "../file";
import { Card, Toggle } from "../parts/controls";
import { EventLink, Link } from "../parts/links";
import { Empty, Loaded, Notes } from "../parts/loaded";
import { Pager, PlainTable } from "../parts/table";
import { Members } from "../parts/values";
import { byteSize, count, parted, spaced, valueText } from "../words";

const PAGE_ROWS = 200;
const MOST_SUSPECTS = 12;
const FACTS = [
  "program",
  "api",
  "gpu",
  "driver",
  "system",
  "source",
  "time",
  "frame",
  "breadcrumbs",
  "hang",
  "signal",
  "device_lost",
];

const useCrash = (expanded = false) =>
  useAsk<Crash>("crash", { va_timeline: true, expand_markers: expanded }, { keep: true });

function Verdict({ crash }: { crash: Crash }) {
  const alike = Map.groupBy(crash.in_progress, ({ path, name }) => (path.endsWith(name) ? path : parted(path, name)));
  return (
    <>
      <article class="finding error">
        <div class="line">
          <span class="chip error">{spaced(crash.cause)}</span>
          <span class="chip">{crash.certainty}</span>
        </div>
        <p class="verdict-text">{crash.verdict}</p>
      </article>
      {alike.size > 0 && <h3>In progress: {count(crash.in_progress_total)}</h3>}
      {[...alike].slice(0, MOST_SUSPECTS).map(([path, [first, ...rest]]) => (
        <div class="line wraps">
          {first.event === undefined ? <span>{path}</span> : <EventLink event={first.event} path={path} tab="state" />}
          <small>
            {parted(
              rest.length > 0 && `${rest.length + 1} times`,
              first.pipeline && `pipeline ${first.pipeline.name ?? first.pipeline.id}`,
            )}
          </small>
        </div>
      ))}
      {alike.size > MOST_SUSPECTS && <small>and more, in the command buffers</small>}
      <Notes notes={crash.notes} />
    </>
  );
}

export function CrashSummary() {
  return (
    <Card
      title="The crash"
      aside={
        <Link class="button primary" to={{ view: "crash" }}>
          The whole report
        </Link>
      }
    >
      <Loaded from={useCrash()} doing="Reading the crash">
        {(crash) => <Verdict crash={crash} />}
      </Loaded>
    </Card>
  );
}

function MarkerTree({ tree }: { tree: CrashNode[] }) {
  const running = tree.findIndex((node) => node.status === "in-progress" && node.kind !== "marker");
  const [offset, setOffset] = useState(running < PAGE_ROWS ? 0 : running - 10);
  return (
    <>
      <Pager offset={offset} size={PAGE_ROWS} total={tree.length} onMove={setOffset} />
      <ol class="markers">
        {tree.slice(offset, offset + PAGE_ROWS).map((node) => (
          <li class={node.status} title={spaced(node.status)} style={{ "--depth": `${Math.min(node.depth, 20)}` }}>
            {node.name} {node.event !== undefined && <EventLink event={node.event} tab="state" />}
            {!!node.collapsed && <small> and {count(node.collapsed)} within</small>}
          </li>
        ))}
      </ol>
    </>
  );
}

function PageFault({ fault }: { fault: NonNullable<Crash["page_fault"]> }) {
  const when = ({ event, before_fault_ms: before, ms }: Values) =>
    `${event} ${typeof before === "number" ? `${Math.abs(before).toFixed(1)} ms ${before < 0 ? "after" : "before"}` : `at ${valueText(ms)} ms`}`;
  return (
    <Card title={`Page fault at ${fault.address}`} aside={fault.access && <span class="chip">{fault.access}</span>}>
      <Notes notes={fault.verdict ? [fault.verdict] : []} />
      {fault.resources.map(
        ({ name, type, destroyed, size, timeline, relation, address, flags, usage, details, allocation }) => (
          <article class={destroyed ? "finding warning" : "finding"}>
            <div class="line spread">
              <b>{name ?? `${type} with no name`}</b>
              {destroyed && <span class="chip warning">destroyed</span>}
            </div>
            <small>{parted(type, byteSize(size), `at ${address}`, relation)}</small>
            <p>{timeline.map(when).join(", ")}</p>
            <details>
              <summary>Details</summary>
              <Members values={{ flags, usage, ...(details as Values), allocation }} />
            </details>
          </article>
        ),
      )}
      {!!fault.timeline?.length && (
        <details>
          <summary>All that happened at the address</summary>
          <PlainTable rows={fault.timeline} names={["before_fault_ms", "event", "type", "name", "address", "size"]} />
        </details>
      )}
    </Card>
  );
}

function Report() {
  const [expanded, setExpanded] = useState(false);
  const asked = useCrash(expanded);
  const shadersOf = (crash: Crash) =>
    Object.fromEntries(
      crash.in_progress.flatMap(({ pipeline }) =>
        pipeline ? [[pipeline.name ?? pipeline.id, (pipeline as Values).shaders]] : [],
      ),
    ) as Record<string, Values[]>;
  return (
    <Loaded from={asked} doing="Reading the crash">
      {(crash) => (
        <div class="halves">
          <div>
            <Card title="The crash">
              <Verdict crash={crash} />
            </Card>
            {crash.page_fault && <PageFault fault={crash.page_fault} />}
            {Object.entries(shadersOf(crash)).map(([name, shaders]) => (
              <Card title={`Pipeline ${name}`}>
                <PlainTable
                  rows={shaders}
                  names={["stage", "name", "entry_point", "file", "hash"].filter((key) =>
                    shaders.some((one) => one[key]),
                  )}
                />
              </Card>
            ))}
            <Card title="System">
              <Members
                values={Object.fromEntries(
                  FACTS.filter((key) => crash[key] != null).map((key) => [spaced(key), crash[key]]),
                )}
              />
            </Card>
          </div>
          <Card
            title="Command buffers"
            aside={
              <Toggle on={expanded} onChange={setExpanded}>
                Every marker
              </Toggle>
            }
          >
            <small>✓ finished · ▶ in progress · ○ not started</small>
            {crash.command_buffers.length === 0 && <p class="note">No command buffer was in flight.</p>}
            {crash.command_buffers.map((buffer) => (
              <>
                <h3>{parted(buffer.name ?? buffer.id, buffer.queue, spaced(buffer.status))}</h3>
                <MarkerTree key={buffer.tree.length} tree={buffer.tree} />
              </>
            ))}
          </Card>
        </div>
      )}
    </Loaded>
  );
}

export function CrashReport() {
  return (
    <div class="page wide">
      {useFile().hasCrash ? (
        <Report />
      ) : (
        <Empty title="This file holds no crash.">
          <Notes
            notes={["Run a program under `gpuwhy watch -o FILE -- PROGRAM` to record one, or open an .rgd dump."]}
          />
        </Empty>
      )}
    </div>
  );
}
