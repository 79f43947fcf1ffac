// Steps through a finished run, so going back is as easy as going on. The marked line has just run.

import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Json, Run, Source, TraceStep, Values } from "../answers";
import { useKeys } from "../keys";
import { Code } from "../parts/code";
import { Notes } from "../parts/loaded";
import { Members } from "../parts/values";
import { adjust, numberIn, place } from "../place";
import { count, counted, isNotFinite, lineText, spaced, valueText } from "../words";

/** The calls that are open at a step, outermost first, each with what it has set. */
function callsAt(trace: TraceStep[], at: number) {
  const calls: { step: number; values: Values }[] = [];
  for (let step = 0; step <= at; ++step) {
    const { depth, values } = trace[step];
    calls.length = Math.min(calls.length, depth + 1);
    while (calls.length <= depth) calls.push({ step, values: {} });
    calls[depth].step = step;
    Object.assign(calls[depth].values, values);
  }
  return calls;
}

function firstStep({ trace }: Run) {
  const line = numberIn(place.line);
  const isThere = (step: TraceStep) =>
    line === undefined || (step.line === line && (!place.source || step.file === place.source));
  const bad = trace.findIndex((step) => isThere(step) && isNotFinite(step.values));
  return bad >= 0 ? bad : Math.max(trace.findIndex(isThere), 0);
}

const isStructure = (value: Json | undefined): value is Values =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** What each step sets. A step gives a structure whole, so of that only the members that it changed are kept. */
function changesOf(trace: TraceStep[]): Values[] {
  const known = new Map<string, Json>();
  return trace.map(({ values, depth }) => {
    const changes = Object.entries(values).flatMap(([name, value]): [string, Json][] => {
      const before = known.get(`${depth} ${name}`);
      known.set(`${depth} ${name}`, value);
      if (!isStructure(value) || !isStructure(before)) return [[name, value]];
      const changed = Object.keys(value).filter((key) => valueText(value[key]) !== valueText(before[key]));
      return changed.length === 1 ? [[`${name}.${changed[0]}`, value[changed[0]]]] : [[name, value]];
    });
    return Object.fromEntries(changes);
  });
}

function Remark({ values }: { values: Values }) {
  const text = Object.entries(values)
    .map(([name, value]) => `${name} = ${valueText(value)}`)
    .join(", ");
  return <span class={isNotFinite(values) ? "remark bad" : "remark"}>{text}</span>;
}

const byName = (list: Run["reads"]) => Object.fromEntries(list.map(({ name, value }) => [name, value]));

export function Debugger({ run, sources }: { run: Run; sources: Source[] }) {
  const { trace } = run;
  const [at, setAt] = useState(() => firstStep(run));
  const [breakpoints, setBreakpoints] = useState<string[]>([]);
  const step: TraceStep = trace[at] ?? { line: null, depth: 0, values: {} };

  // Without its source, a step is shown in a listing of the run itself.
  const sourceOf = (one: TraceStep) =>
    one.line === null
      ? undefined
      : (sources.find(({ name }) => name === one.file) ?? (sources.length === 1 ? sources[0] : undefined));
  const source = sourceOf(step);
  const listing = useMemo(() => trace.map((one) => one.instruction ?? one.source ?? lineText(one)).join("\n"), [trace]);
  const lineOf = (index: number) =>
    !source ? index + 1 : sourceOf(trace[index]) === source ? trace[index].line : null;
  const keyOf = (index: number) => (source ? `${sourceOf(trace[index])?.name}:${trace[index].line}` : `:${index + 1}`);
  const keyOfLine = (line: number) => `${source?.name ?? ""}:${line}`;

  const moveTo = (index: number) => {
    if (!trace[index]) return;
    setAt(index);
    adjust({ line: trace[index].line, source: trace[index].file });
  };
  const runTo = (way: number, hasArrived: (one: TraceStep) => boolean) => () => {
    let index = at + way;
    while (trace[index + way] && !hasArrived(trace[index]) && !breakpoints.includes(keyOf(index))) index += way;
    moveTo(index);
  };
  const firstBad = trace.findIndex((one) => isNotFinite(one.values));
  const moves: [title: string, key: string, move: () => void][] = [
    ["Run back", "r", runTo(-1, () => false)],
    ["Back", "b", runTo(-1, () => true)],
    ["Step", "s", runTo(1, () => true)],
    ["Over", "n", runTo(1, (one) => one.depth <= step.depth)],
    ["Out", "o", runTo(1, (one) => one.depth < step.depth)],
    ["Run", "c", runTo(1, () => false)],
  ];
  const toggleBreakpoint = (line: number) => {
    const key = keyOfLine(line);
    setBreakpoints(breakpoints.includes(key) ? breakpoints.filter((one) => one !== key) : [...breakpoints, key]);
  };
  useKeys({
    ...Object.fromEntries(moves.map(([, key, move]) => [key, move])),
    ArrowLeft: moves[1][2],
    ArrowRight: moves[2][2],
    p: () => trace[at] && toggleBreakpoint(lineOf(at)!),
  });
  const goToLine = (line: number) => {
    const next = trace.findIndex((_, index) => index > at && lineOf(index) === line);
    moveTo(next >= 0 ? next : trace.findIndex((_, index) => lineOf(index) === line));
  };

  const latest = new Map<number | null, Values>();
  useMemo(() => changesOf(trace), [trace])
    .slice(0, at + 1)
    .forEach((values, index) => Object.keys(values).length > 0 && latest.set(lineOf(index), values));
  const remarks = new Map<number, ComponentChildren>(
    [...latest].map(([line, values]) => [line ?? 0, <Remark values={values} />]),
  );
  const calls = trace.length > 0 ? callsAt(trace, at) : [];
  const stops = breakpoints
    .filter((key) => key.startsWith(`${source?.name ?? ""}:`))
    .map((key) => +key.split(":").at(-1)!);
  const { not_finite: bad, matches_gpu: matches } = run;
  return (
    <>
      <div class="toolbar">
        <span class="joined" role="group" aria-label="Stepping">
          {moves.map(([title, key, move]) => (
            <button aria-label={title} onClick={move}>
              {title} <kbd>{key}</kbd>
            </button>
          ))}
        </span>
        <input
          class="grow"
          type="range"
          aria-label="Step of the run"
          max={trace.length - 1}
          value={at}
          onInput={(event) => moveTo(+event.currentTarget.value)}
        />
        <span class="faint">
          step {count(Math.min(at + 1, trace.length))} of {count(trace.length)}
        </span>
      </div>
      <div class="beside">
        <Code
          text={source?.text ?? listing}
          current={trace[at] ? lineOf(at)! : undefined}
          remarks={remarks}
          breakpoints={new Set(stops)}
          onBreakpoint={toggleBreakpoint}
          onLine={goToLine}
        />
        <aside class="scrolls variables">
          {bad && (
            <article class="finding error">
              <b>
                {bad.kind === "nan" ? "A NaN" : "An infinity"} is {bad.made_here ? "made" : "read"} at{" "}
                {lineText(bad) || bad.instruction}
              </b>
              {firstBad >= 0 && firstBad !== at && <button onClick={() => moveTo(firstBad)}>Go there</button>}
            </article>
          )}
          {run.discarded && (
            <article class="finding warning">
              Discarded at {lineText(run.discarded) || run.discarded.instruction}
            </article>
          )}
          <section aria-label="Variables">
            <h3>Variables, after this line</h3>
            <Members values={calls.at(-1)?.values ?? {}} marked={step.values} />
          </section>
          {calls.length > 1 && <h3>Calls</h3>}
          {calls.length > 1 &&
            calls.toReversed().map((call) => (
              <button class="quiet" onClick={() => moveTo(call.step)}>
                {trace[call.step].function} <small>{lineText(trace[call.step])}</small>
              </button>
            ))}
          <h3>Inputs</h3>
          <Members values={byName(run.reads)} />
          <section aria-label="Outputs">
            <h3>
              Outputs {run.result && run.result !== "passed" && <span class="chip error">{spaced(run.result)}</span>}
            </h3>
            <Members values={{ ...run.outputs, ...byName(run.stores) }} />
          </section>
          <p class={`note ${matches ? "good" : matches === false ? "bad" : ""}`}>
            {matches ? "Matches the GPU" : matches === null ? "Not compared with the GPU" : "Does not match the GPU"}:{" "}
            {run.comparison}.
          </p>
          <Notes grave notes={run.missing} />
          <Notes notes={run.caveats.map((caveat) => caveat.text)} />
          {run.omitted_steps > 0 && (
            <Notes
              grave
              notes={[
                `The run is too long to keep: ${counted(run.omitted_steps, "step")} are left out after step ${run.omitted_at}.`,
              ]}
            />
          )}
        </aside>
      </div>
    </>
  );
}
