// Nested spans of time, to zoom and pan: a timeline or a flame graph.

import type { Point } from "../answers";
import { pressKey } from "../keys";
import { toEvent } from "../place";
import { duration, parted } from "../words";
import { followDrag, useSize } from "./controls";
import { Link } from "./links";

const ROW_HEIGHT = 26;
const NARROWEST_LABELLED = 24;

export type Span = {
  name: string;
  depth: number;
  start: number;
  end: number;
  event: number | null;
  /** The heading of a lane has neither. */
  ms?: number;
  hue?: number;
};

export const hueOf = (name: string) => [...name].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 360, 7);

function ticksIn([from, to]: Point, width: number) {
  const least = ((to - from) * 110) / width;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = [1, 2, 5, 10].find((one) => one * power >= least)! * power;
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.ceil(to / step) - first }, (_, index) => +((first + index) * step).toPrecision(9));
}

type Props = { label: string; spans: Span[]; total: number; window?: Point; onWindow: (window?: Point) => void };

export function Spans({ label, spans, total, window = [0, total], onWindow }: Props) {
  const [box, { width }] = useSize<HTMLDivElement>();
  const [from, to] = window;
  const length = to - from;
  const xOf = (ms: number) => Math.min(Math.max(((ms - from) / length) * width, 0), width);
  const show = (start: number, wanted: number) => {
    const kept = Math.min(Math.max(wanted, total * 1e-8), total);
    const left = Math.min(Math.max(start, 0), total - kept);
    onWindow(kept < total ? [left, left + kept] : undefined);
  };
  const zoom = (factor: number, share = 0.5) => show(from + share * length * (1 - 1 / factor), length / factor);
  const keys = {
    "+": () => zoom(2),
    "=": () => zoom(2),
    "-": () => zoom(0.5),
    0: () => onWindow(),
    ArrowLeft: () => show(from - length / 8, length),
    ArrowRight: () => show(from + length / 8, length),
  };
  const depth = spans.reduce((most, span) => Math.max(most, span.depth), 0);
  return (
    <>
      <div
        class="spans"
        ref={box}
        role="group"
        aria-label={label}
        tabIndex={0}
        style={{ height: `${(Math.max(depth, 2) + 2) * ROW_HEIGHT}px` }}
        onKeyDown={(event) => pressKey(keys, event)}
        onDragStart={(event) => event.preventDefault()}
        onWheel={(event) => {
          event.preventDefault();
          zoom(
            2 ** (-event.deltaY / (event.deltaMode ? 10 : 300)),
            (event.clientX - box.current!.getBoundingClientRect().left) / width,
          );
        }}
        onPointerDown={(event) => {
          // While it is captured, the click that ends a drag follows no link.
          followDrag(
            event,
            (dx) => (box.current!.setPointerCapture(event.pointerId), show(from - (dx / width) * length, length)),
          );
        }}
      >
        {width > 0 &&
          length > 0 &&
          ticksIn(window, width).map((ms) => (
            <span class="tick" style={{ left: `${xOf(ms)}px` }}>
              {ms} ms
            </span>
          ))}
        {spans.map((span) => {
          const across = xOf(span.end) - xOf(span.start);
          if (across < 0.3) return null;
          const title = parted(span.name, duration(span.ms));
          const text = across > NARROWEST_LABELLED && [span.name, " ", <small>{duration(span.ms)}</small>];
          const style = {
            left: `${xOf(span.start)}px`,
            width: `${across}px`,
            top: `${(span.depth + 1) * ROW_HEIGHT}px`,
            "--hue": `${span.hue}`,
          };
          return (
            <span class={span.hue === undefined ? "span lane" : "span"} style={style} title={title}>
              {span.event == null ? (
                <span>{text}</span>
              ) : (
                <Link to={toEvent(span.event)} title={title}>
                  {text}
                </Link>
              )}
            </span>
          );
        })}
      </div>
      <div class="line">
        <span class="joined">
          <button aria-label="Zoom out" onClick={keys["-"]}>
            −
          </button>
          <button onClick={keys[0]}>All</button>
          <button aria-label="Zoom in" onClick={keys["+"]}>
            +
          </button>
        </span>
        <span class="faint">
          Scroll to zoom and drag to pan.{spans.some((span) => span.event != null) && " Click a span to see its event."}
        </span>
      </div>
    </>
  );
}
