// Where the time goes.

import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Point, Profile, Row, Timed } from "../answers";
import { useAsk } from "../ask";
import { useFile } from "../file";
import { Card, Toggle } from "../parts/controls";
import { EventLink, Link, Tabs } from "../parts/links";
import { Busy, Empty, Loaded, Notes, Prose } from "../parts/loaded";
import { Picture } from "../parts/picture";
import { hueOf, type Span, Spans } from "../parts/spans";
import { Bar, type Columns, Pager, Table } from "../parts/table";
import { place, toEvent } from "../place";
import { count, duration, parted, percent, spaced } from "../words";

const TABS = { timeline: "Timeline", flame: "Flame graph", bottlenecks: "Bottlenecks", overdraw: "Overdraw" };
const PAGE_ROWS = 15;
const PASSES_FIRST_EXAMINED = 2;
const HUES: Record<string, number> = {
  draw: 220,
  dispatch: 290,
  copy: 160,
  clear: 160,
  pass: 250,
  barrier: 30,
  other: 30,
};

export function WithTimes({ children }: { children: (profile: Profile) => ComponentChildren }) {
  const { times, measure, canReplay, hasCrash } = useFile();
  if (hasCrash && !canReplay) return <Empty title="A crash record holds no times, and no commands to replay." />;
  if (times.answer || times.busy || times.error)
    return (
      <Loaded from={times} doing="Timing the frame">
        {children}
      </Loaded>
    );
  return (
    <Empty title="This frame has not been timed yet.">
      <p class="note">Timing replays it a dozen times.</p>
      <button class="primary" onClick={measure}>
        Time it
      </button>
    </Empty>
  );
}

export function Timeline({ profile }: { profile: Profile }) {
  const { canReplay, measure } = useFile();
  const [window, setWindow] = useState<Point>();
  type Answer = { spans: (Row & { start_ms: number; end_ms: number; count: number })[]; total_ms: number };
  const args = { from_ms: window?.[0], to_ms: window?.[1], slices: 600, timed: profile.frame_ms };
  const asked = useAsk<Answer>("timeline", args, { keep: true, delayMs: window && 60 });
  const spanOf = (one: Answer["spans"][0]): Span => ({
    name: one.count > 1 ? `${count(one.count)} events` : one.name,
    depth: one.depth,
    start: one.start_ms,
    end: one.end_ms,
    ms: (one.count === 1 ? one.gpu_ms : undefined) ?? one.end_ms - one.start_ms,
    event: one.id,
    hue: HUES[one.kind] ?? hueOf(one.name),
  });
  const aside = (
    <span class="line">
      <small>
        {parted(duration(profile.frame_ms), profile.timed_by && `timed by ${profile.timed_by}`, profile.device?.name)}
      </small>
      {canReplay && <button onClick={measure}>Time again</button>}
    </span>
  );
  return (
    <Card title="Timeline" aside={aside}>
      <Loaded from={{ ...asked, busy: asked.busy && !asked.answer }} doing="Laying out the events">
        {({ spans, total_ms }) =>
          total_ms > 0 ? (
            <>
              <Spans label="Timeline" spans={spans.map(spanOf)} total={total_ms} window={window} onWindow={setWindow} />
              <Notes notes={["Events are laid end to end by their durations, so idle time and overlap do not show."]} />
            </>
          ) : (
            <Empty title="The file holds no times." />
          )
        }
      </Loaded>
      <Notes notes={profile.notes} />
    </Card>
  );
}

function Slowest<T extends Timed>({ title, rows, columns }: { title: string; rows: T[]; columns: Columns<T> }) {
  const [offset, setOffset] = useState(0);
  if (rows.length === 0) return null;
  const share = (row: T) =>
    row.share != null && (
      <span class="line">
        <Bar share={row.share} />
        {percent(row.share)}
      </span>
    );
  return (
    <Card title={title} aside={<Pager offset={offset} size={PAGE_ROWS} total={rows.length} onMove={setOffset} />}>
      <Table
        rows={rows.slice(offset, offset + PAGE_ROWS)}
        columns={{ ...columns, time: (row) => duration(row.gpu_ms), share }}
      />
    </Card>
  );
}

export function SlowestPasses({ profile }: { profile: Profile }) {
  const columns: Columns<Profile["passes"][0]> = {
    pass: (pass) => <Link to={toEvent(pass.last_draw ?? pass.first_event)}>{pass.name}</Link>,
    draws: (pass) => count(pass.draws),
  };
  if (profile.passes.some((pass) => pass.likely_ms != null))
    columns["more likely"] = (pass) => duration(pass.likely_ms);
  return <Slowest title="Slowest passes" rows={profile.passes} columns={columns} />;
}

function FlameGraph() {
  type Node = { name: string; level: string; depth: number; gpu_ms: number; event: number | null };
  const [window, setWindow] = useState<Point>();
  // Each statement takes a dozen replays, so they are measured only on request.
  const [hasStatements, setHasStatements] = useState(false);
  const args = { shaders: hasStatements ? undefined : 0 };
  const asked = useAsk<{ nodes: Node[]; total_ms: number }>("flamegraph", args, { keep: true });
  const aside =
    asked.busy && asked.answer ? (
      <Busy from={asked} doing="Measuring" />
    ) : (
      <Toggle
        on={hasStatements}
        title="Of the three costliest shaders. This may take minutes."
        onChange={setHasStatements}
      >
        Measure each statement
      </Toggle>
    );
  const laidOut = (nodes: Node[]) => {
    const next = [0];
    return nodes.map(({ name, depth, gpu_ms, event }): Span => {
      const start = (next[depth + 1] = next[depth]);
      next[depth] += gpu_ms;
      return { name, depth, start, end: start + gpu_ms, ms: gpu_ms, event, hue: 15 + (hueOf(name) % 55) };
    });
  };
  return (
    <Card title="Flame graph" aside={aside}>
      <Loaded from={asked} doing="Measuring the passes and pipelines">
        {({ nodes, total_ms }) => (
          <Spans
            label="Flame graph"
            spans={laidOut(nodes)}
            total={nodes[0]?.gpu_ms ?? total_ms}
            window={window}
            onWindow={setWindow}
          />
        )}
      </Loaded>
    </Card>
  );
}

function Bottlenecks() {
  type Pass = Timed & { first_event: number; verdict: string; certainty: string; why: string; fix: string | null };
  const [top, setTop] = useState(PASSES_FIRST_EXAMINED);
  const asked = useAsk<{ passes: Pass[]; device: { name: string } }>("bottlenecks", { top }, { keep: true });
  return (
    <Card title="What limits the slowest passes" aside={<small>{asked.answer?.device.name}</small>}>
      <Loaded from={asked} doing="Replaying each pass with work taken away">
        {({ passes }) =>
          passes.map((pass) => (
            <article class={`finding ${pass.verdict === "none" ? "" : "info"}`}>
              <div class="line">
                <b>
                  <EventLink event={pass.first_event} path={pass.name} />
                </b>
                <span class="grow">{parted(duration(pass.gpu_ms), pass.share && percent(pass.share))}</span>
                <span class="chip">{pass.certainty}</span>
                <span class="chip info">{spaced(pass.verdict)}</span>
              </div>
              <p>
                <Prose text={pass.why} />
              </p>
              {pass.fix && (
                <p class="note">
                  Fix: <Prose text={pass.fix} />
                </p>
              )}
            </article>
          ))
        }
      </Loaded>
      {asked.busy && asked.answer && <Busy from={asked} doing="Examining more" />}
      {asked.answer?.passes.length === top && <button onClick={() => setTop(4 * top)}>Examine more passes</button>}
    </Card>
  );
}

function Overdraw() {
  type Pass = { id: number; name: string; first_event: number; overdraw: number | null; shaded: number; most: number };
  type Answer = { passes: Pass[]; pass?: number; legend?: { from: number; color: number[] }[]; notes: string[] };
  const [event, setEvent] = useState<number>();
  const all = useAsk<Answer>("overdraw", { picture: "png" });
  const one = useAsk<Answer>("overdraw", event !== undefined && { event, picture: "png" });
  const map = event === undefined ? all : one;
  const columns: Columns<Pass> = {
    pass: (pass) => (
      <button class="quiet" onClick={() => setEvent(pass.first_event)}>
        {pass.name}
      </button>
    ),
    overdraw: (pass) => pass.overdraw != null && `${pass.overdraw.toFixed(2)}×`,
    most: (pass) => pass.most,
    fragments: (pass) => count(pass.shaded),
  };
  return (
    <Card title="How often each pixel is shaded">
      <Loaded from={all} doing="Counting fragments">
        {({ passes, notes }) => (
          <div class="halves">
            <div>
              <Table rows={passes} columns={columns} isChosen={(pass) => pass.id === map.answer?.pass} />
              <Notes notes={notes} />
            </div>
            <Loaded from={map} doing="Counting fragments">
              {({ legend }) => (
                <div>
                  <Picture label="Overdraw" picture={map.picture} />
                  <div class="line wraps">
                    {legend?.map((step) => (
                      <span class="colour">
                        <i class="swatch" style={{ background: `rgb(${step.color})` }} />
                        {step.from}
                      </span>
                    ))}
                  </div>
                </div>
              )}
            </Loaded>
          </div>
        )}
      </Loaded>
    </Card>
  );
}

export function Timing() {
  const tab = place.tab && place.tab in TABS ? place.tab : "timeline";
  const work: Columns<Timed> = {
    event: (row) => <EventLink event={row.id} path={row.path} />,
    call: (row) => row.name,
  };
  return (
    <div class="page wide">
      <Tabs label="Kinds of timing" tabs={TABS} current={tab} to={(name) => ({ tab: name })} />
      {tab === "timeline" && (
        <WithTimes>
          {(profile) => (
            <>
              <Timeline profile={profile} />
              <div class="halves">
                <SlowestPasses profile={profile} />
                <Slowest title="Slowest draws and dispatches" rows={profile.events} columns={work} />
              </div>
            </>
          )}
        </WithTimes>
      )}
      {tab === "flame" && <FlameGraph />}
      {tab === "bottlenecks" && <Bottlenecks />}
      {tab === "overdraw" && <Overdraw />}
    </div>
  );
}
