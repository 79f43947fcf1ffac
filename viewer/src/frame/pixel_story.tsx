// One pixel: all that touched it, and where its value came from.

import { useState } from "preact/hooks";
import type { Explanation, Fragment, History, Origin, Step } from "../answers";
import { useAsk } from "../ask";
import { useKeys } from "../keys";
import { Snippet } from "../parts/code";
import { Field } from "../parts/controls";
import { EventLink, Link, Tabs } from "../parts/links";
import { Loaded, Notes, Prose } from "../parts/loaded";
import { Pager } from "../parts/table";
import { Thumbnail } from "../parts/thumbnail";
import { Colour } from "../parts/values";
import { go, packed, pinOf, place, pointIn, toDebugger, toSite, unpacked } from "../place";
import { counted, lineText, parted, siteText, spaced } from "../words";

const PAGE_ROWS = 100;
const MOST_INPUTS = 6;

function FragmentItem({ fragment, history }: { fragment: Fragment; history: History }) {
  const { event, result, kind, wrote } = fragment;
  const grey = history.aspect !== "color";
  const depth = fragment.depth != null && `depth ${+Number(fragment.depth).toPrecision(6)}`;
  return (
    <li class={wrote ? "" : "dropped"} aria-current={`${event}` === place.event ? "true" : undefined}>
      <div class="line spread">
        <Link to={toSite(event, history)} class="clipped">
          {fragment.path || fragment.name} <span class="id">{event}</span>
        </Link>
        <span class={`chip ${result === "passed" ? "good" : wrote ? "warning" : "error"}`}>
          {spaced(kind === "fragment" || result !== "passed" ? result : kind)}
        </span>
      </div>
      {(wrote ? fragment.after : fragment.output) && (
        <Colour value={wrote ? fragment.after : fragment.output} grey={grey && wrote} />
      )}
      <div class="line spread">
        <small>{parted(fragment.name, fragment.primitive != null && `primitive ${fragment.primitive}`, depth)}</small>
        {fragment.output && (
          <Link
            to={toDebugger({
              ...history,
              event,
              fragment: fragment.fragment ?? undefined,
              stage: "fragment",
              line: null,
            })}
          >
            Debug
          </Link>
        )}
      </div>
    </li>
  );
}

function PixelHistory({ args }: { args: object }) {
  const [offset, setOffset] = useState(0);
  const asked = useAsk<History>("history", { ...args, offset, limit: PAGE_ROWS }, { delayMs: 100 });
  return (
    <Loaded from={asked} doing="Finding every fragment">
      {(history) => (
        <>
          <p>{siteText(history)}</p>
          <Colour value={history.value} grey={history.aspect !== "color"} />
          <Link class="button primary" to={{ story: "explain" }} title="Follow it back through the passes (e)">
            Explain this pixel
          </Link>
          <h3>{counted(history.total, "write or fragment", "writes and fragments")}, oldest first</h3>
          <Pager offset={offset} size={PAGE_ROWS} total={history.total} onMove={setOffset} />
          <ol class="story" aria-label="History">
            {history.fragments.map((fragment) => (
              <FragmentItem fragment={fragment} history={history} />
            ))}
          </ol>
          <Notes grave notes={history.verified ? [] : ["Not all of these rows could be checked against a readback."]} />
          <Notes notes={history.notes} />
        </>
      )}
    </Loaded>
  );
}

export function OriginCard({ origin, title }: { origin: Origin; title?: string }) {
  const isBad = /not-finite|unbound|undefined/.test(origin.kind);
  return (
    <article class={`finding ${isBad ? "error" : origin.kind === "unknown" ? "warning" : "info"}`} aria-label="Origin">
      <div class="line spread">
        <b>{title ?? (origin.kind === "unknown" ? "Followed as far as here" : "Where it comes from")}</b>
        <span class="chip">{origin.certainty}</span>
      </div>
      <p>
        <Prose text={origin.why} />.
      </p>
      {(origin.source ?? origin.instruction) && <Snippet text={origin.source ?? origin.instruction!} />}
      {origin.event !== null && (
        <div class="line spread wraps">
          <Link to={toSite(origin.event, origin)}>
            {origin.path || origin.name} <span class="id">{origin.event}</span>
          </Link>
          {origin.stage && (
            <Link class="button primary" to={toDebugger(origin)}>
              Debug {lineText(origin) || "the shader"}
            </Link>
          )}
        </div>
      )}
      {origin.dropped.map((one) => (
        <p class="note">
          Dropped there since, as {spaced(one.fate)}: <EventLink event={one.event} path={one.path} />
        </p>
      ))}
    </article>
  );
}

function StepItem({ step }: { step: Step }) {
  return (
    <li aria-current={`${step.event}` === place.event ? "true" : undefined}>
      <Link class="tile" to={toSite(step.event, step)}>
        {step.pixel && <Thumbnail event={step.event} site={step} />}
        <span class="clipped">
          <b class="clipped">
            {step.path || step.name} <span class="id">{step.event}</span>
          </b>
          <small>{step.vertex !== undefined ? `vertex ${step.vertex}` : siteText(step)}</small>
          {step.value != null && <Colour value={step.value} />}
        </span>
      </Link>
      {step.source && <Snippet text={step.source} />}
      {step.inputs?.slice(0, MOST_INPUTS).map((input) => (
        <div class={input.followed ? "line spread input" : "line spread input faint"}>
          {input.pixel && !input.followed ? (
            <Link
              class="clipped"
              title={`Follow ${siteText(input)} instead`}
              to={{ ...toSite(step.event! - 1, input), pin: pinOf(step.event! - 1, input) }}
            >
              {input.name || "blended with"}
            </Link>
          ) : (
            <span class="clipped">
              {input.followed && "↓ "}
              {input.name || "blended with"}
            </span>
          )}
          {input.problem ? <span class="bad">{input.problem}</span> : <Colour value={input.value} />}
        </div>
      ))}
      <Notes grave notes={step.caveats?.map((caveat) => caveat.text)} />
      {step.matches_gpu === false && (
        <Notes grave notes={[`The interpreter does not match the GPU here: ${step.comparison}`]} />
      )}
      {step.stage && <Link to={toDebugger(step)}>Debug {lineText(step)}</Link>}
    </li>
  );
}

function Chain({ args }: { args: object }) {
  const asked = useAsk<Explanation>("explain", args, { delayMs: 100 });
  return (
    <Loaded from={asked} doing="Following the pixel back">
      {({ origin, steps, ranking }) => (
        <>
          <OriginCard origin={origin} />
          <h3>The way back, last pass first</h3>
          <ol class="story" aria-label="Chain">
            {steps.map((step) => (
              <StepItem step={step} />
            ))}
          </ol>
          {origin.certainty === "heuristic" && <Notes notes={[ranking]} />}
        </>
      )}
    </Loaded>
  );
}

export function PixelStory({ pin }: { pin: string }) {
  const args = unpacked(pin);
  const story = place.story ?? "history";
  const close = () => go({ pin: null, pixel: null, story: null });
  useKeys({ Escape: close, e: () => go({ story: "explain" }), h: () => go({ story: null }) });
  const moveTo = (text: string) => {
    const at = pointIn(text)?.join();
    if (at) go({ pixel: at, pin: packed({ ...args, at }) });
  };
  return (
    <aside class="pixel" aria-label="Pixel">
      <div class="line top">
        <Tabs
          label="About the pixel"
          tabs={{ history: "History", explain: "Explain" }}
          current={story}
          to={(tab) => ({ story: tab })}
        />
        <span class="grow" />
        <Field label="Pixel, as X,Y" value={`${args.at}`} onChange={moveTo} />
        <button class="quiet" aria-label="Close" onClick={close}>
          ✕
        </button>
      </div>
      <div class="scrolls">{story === "explain" ? <Chain args={args} /> : <PixelHistory key={pin} args={args} />}</div>
    </aside>
  );
}
