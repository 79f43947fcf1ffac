// A timing capture from `gpuwhy record`: every frame's time, why the worst were slow, and one frame's timeline.

import { useState } from "preact/hooks";
import type { Point, Values } from "../answers";
import { useAsk } from "../ask";
import { useFile } from "../file";
import { useKeys } from "../keys";
import { Card, Figures } from "../parts/controls";
import { Link } from "../parts/links";
import { Loaded, Notes, Prose } from "../parts/loaded";
import { hueOf, type Span, Spans } from "../parts/spans";
import { Bar, Table } from "../parts/table";
import { adjust, numberIn, place } from "../place";
import { baseName, count, duration, parted, percent } from "../words";

const MOST_BARS = 400;
const HIGHEST_BAR = 4;
const MOST_ROWS = 30;
const MOST_SPANS = 5000;

type Cause = { cause: string; ms: number; why: string; certainty: string };
type Slow = { frame: number; frame_ms: number; hitch: boolean; cause: string | null; causes: Cause[] };
type Pass = { path: string; gpu_ms: number | null; share: number | null; p99_ms: number | null; draws: number };
type Report = {
  program: string;
  device: { name: string };
  unit: string;
  frames: number;
  fps: number | null;
  hitches: number;
  percentiles: { frame: Record<string, number | null> };
  bound: { verdict: string; why: string; budget_ms: number };
  worst_frames: Slow[];
  passes: Pass[];
  notes: string[];
};

/** The frames that `profile` counts, as a condition on the table `frames`. */
function useCounted() {
  const { main_device: device, unit } = useFile().info;
  return `device = ${Number(device)} AND presented = ${+(unit === "frame")}`;
}

function FrameTimes({ report, chosen }: { report: Report; chosen?: number }) {
  const each = Math.ceil(report.frames / MOST_BARS);
  // Beside max(), SQLite takes the other columns from the row that has it.
  const query = `SELECT frame, max(frame_ms) AS ms FROM frames WHERE ${useCounted()} AND NOT disturbed
    AND (frame > 0 OR NOT presented) GROUP BY frame / ${each} ORDER BY frame`;
  const asked = useAsk<{ rows: { frame: number; ms: number }[] }>("sql", { query });
  const bars = asked.answer?.rows ?? [];
  const step = (frame?: number) => () => frame !== undefined && adjust({ frame });
  useKeys({
    ArrowLeft: step(bars.findLast((bar) => bar.frame < (chosen ?? Infinity))?.frame),
    ArrowRight: step(bars.find((bar) => bar.frame > (chosen ?? -1))?.frame),
  });
  const budget = report.bound.budget_ms;
  // One long hitch would flatten all else, so it is cut off.
  const highest = HIGHEST_BAR * Math.max(budget, report.percentiles.frame.p50_ms ?? 0);
  const top = Math.min(Math.max(1.2 * budget, ...bars.map((bar) => bar.ms)), highest);
  const hitches = new Set(report.worst_frames.filter((one) => one.hitch).map((one) => one.frame));
  return (
    <Card
      title={`The time of each ${report.unit}`}
      aside={<small>{parted(each > 1 && `each bar is the slowest of ${count(each)}`, "click one, or use ← →")}</small>}
    >
      <Loaded from={asked} doing="Reading the frames">
        {() => (
          <div class="frame-times" role="group" aria-label="Frame times">
            {bars.map(({ frame, ms }) => (
              <span
                class={hitches.has(frame) ? "bad" : ""}
                aria-current={frame === chosen ? "true" : undefined}
                title={`${report.unit} ${frame}: ${duration(ms)}`}
                style={{ "--share": `${ms / top}` }}
                onClick={step(frame)}
              />
            ))}
            <small style={{ bottom: `${(100 * budget) / top}%` }}>budget {duration(budget)}</small>
          </div>
        )}
      </Loaded>
    </Card>
  );
}

type Timed = { id: number; parent: number | null; queue: number | null; name: string; start_ms: number; ms: number };

/** Each of `lanes` lies below the one before, and starts with its name. */
function laidOut(lanes: [name: string, items: Timed[]][]) {
  const all = lanes.flatMap(([, items]) => items);
  const origin = Math.min(...all.map((one) => one.start_ms));
  const total = Math.max(...all.map((one) => one.start_ms + one.ms)) - origin;
  const spans: Span[] = [];
  for (const [lane, items] of lanes) {
    const top = spans.reduce((most, span) => Math.max(most, span.depth + 1), 0);
    spans.push({ name: lane, depth: top, start: 0, end: total, event: null });
    const depths = new Map<number | null, number>();
    const names = new Map<number | null, string>(items.map((item) => [item.id, item.name]));
    for (const { id, parent, name, start_ms, ms } of items) {
      // A marker and the pass that it names are shown as one.
      const repeats = names.get(parent) === name;
      const [depth, start] = [(depths.get(parent) ?? top) + (repeats ? 0 : 1), start_ms - origin];
      depths.set(id, depth);
      if (!repeats) spans.push({ name, depth, start, end: start + ms, ms, event: null, hue: hueOf(name) });
    }
  }
  return { spans, total };
}

function OneFrame({ frame, unit }: { frame: number; unit: string }) {
  const [window, setWindow] = useState<Point>();
  const report = useAsk<Report>("profile", { frame, top: 1 }, { keep: true, delayMs: 60 });
  const own = `(SELECT id FROM frames WHERE ${useCounted()} AND frame = ${frame})`;
  const ask = (query: string) => ({ query, limit: MOST_SPANS });
  const gpu = useAsk<{ rows: Timed[]; total: number }>(
    "sql",
    ask(`SELECT id, parent, queue, name, start_ms, gpu_ms AS ms FROM spans
      WHERE frame_id = ${own} AND type != 'batch' AND gpu_ms IS NOT NULL ORDER BY id`),
  );
  const calls = useAsk<{ rows: Timed[] }>(
    "sql",
    ask(`SELECT -1 AS id, NULL AS parent, NULL AS queue, 'From end to end' AS name, start_ms, frame_ms AS ms
      FROM frames WHERE id = ${own}
      UNION ALL SELECT -1, NULL, thread, name, start_ms, cpu_ms FROM calls WHERE frame_id = ${own}`),
  );
  const lanesOf = (title: string, rows: Timed[] = []) =>
    [...Map.groupBy(rows, (row) => row.queue)].map(([id, items]): [string, Timed[]] => [
      id === null ? `The ${unit}` : `${title} ${id}`,
      items,
    ]);
  const lanes = [...lanesOf("Calls of thread", calls.answer?.rows), ...lanesOf("GPU queue", gpu.answer?.rows)];
  return (
    <Card
      title={`${unit === "frame" ? "Frame" : "Submit"} ${frame}`}
      aside={<b>{duration(report.answer?.worst_frames[0]?.frame_ms)}</b>}
    >
      <Loaded from={report} doing="Explaining the frame">
        {({ worst_frames: [slow] }) =>
          slow?.causes.map(({ cause, ms, why, certainty }) => (
            <p>
              <span class={slow.hitch ? "chip error" : "chip"}>
                {cause}, +{duration(ms)}
              </span>{" "}
              <Prose text={why} /> <span class="chip">{certainty}</span>
            </p>
          ))
        }
      </Loaded>
      <Loaded from={calls.answer ? gpu : calls} doing="Reading its work">
        {() => lanes.length > 0 && <Spans label="Timeline" {...laidOut(lanes)} window={window} onWindow={setWindow} />}
      </Loaded>
      {gpu.answer && gpu.answer.total > MOST_SPANS && (
        <Notes notes={[`These are the first ${count(MOST_SPANS)} of ${count(gpu.answer.total)} spans.`]} />
      )}
    </Card>
  );
}

function Leaks() {
  const query = "SELECT type, name, count, bytes FROM leaks ORDER BY bytes DESC, count DESC";
  const answer = useAsk<{ rows: Values[]; total: number }>("sql", { query, limit: MOST_ROWS }).answer;
  if (!answer?.total) return null;
  const columns = Object.fromEntries(Object.keys(answer.rows[0]).map((key) => [key, (row: Values) => `${row[key]}`]));
  return (
    <Card title="Never destroyed" aside={<Link to={{ view: "sql", query }}>All {count(answer.total)}</Link>}>
      <Table rows={answer.rows} columns={columns} />
    </Card>
  );
}

function Whole({ report }: { report: Report }) {
  const { unit, bound, percentiles } = report;
  const chosen = numberIn(place.frame) ?? report.worst_frames[0]?.frame;
  return (
    <>
      <Card title={baseName(report.program) || "The recording"} aside={<small>{report.device.name}</small>}>
        <Figures
          figures={{
            [`${unit}s`]: count(report.frames),
            "a second": report.fps?.toFixed(1),
            median: duration(percentiles.frame.p50_ms),
            "99th percentile": duration(percentiles.frame.p99_ms),
            hitches: count(report.hitches),
          }}
        />
        <p>
          <span class="chip info">bound by {bound.verdict}</span> <Prose text={bound.why} />.
        </p>
        <Notes notes={report.notes} />
      </Card>
      <FrameTimes report={report} chosen={chosen} />
      {chosen !== undefined && <OneFrame key={chosen} frame={chosen} unit={unit} />}
      <div class="halves">
        <Card title={`Slowest ${unit}s`}>
          <Table
            rows={report.worst_frames}
            isChosen={(one) => one.frame === chosen}
            columns={{
              [unit]: (one) => <Link to={{ frame: one.frame }}>{one.frame}</Link>,
              time: (one) => duration(one.frame_ms),
              cause: (one) => one.cause && <span class={one.hitch ? "chip error" : "chip"}>{one.cause}</span>,
              why: (one) => one.causes[0]?.why,
            }}
          />
        </Card>
        <div>
          <Card title="Slowest passes">
            <Table
              rows={report.passes}
              columns={{
                pass: (pass) => pass.path,
                mean: (pass) => duration(pass.gpu_ms),
                "99th percentile": (pass) => duration(pass.p99_ms),
                share: (pass) =>
                  pass.share !== null && (
                    <span class="line">
                      <Bar share={pass.share} />
                      {percent(pass.share)}
                    </span>
                  ),
              }}
            />
          </Card>
          <Leaks />
        </div>
      </div>
    </>
  );
}

export function Recording() {
  return (
    <div class="page wide">
      <Loaded from={useAsk<Report>("profile", { top: MOST_ROWS })} doing="Reading the recording">
        {(report) => <Whole report={report} />}
      </Loaded>
    </div>
  );
}
