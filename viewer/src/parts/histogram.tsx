import { useState } from "preact/hooks";
import type { Image, Point } from "../answers";
import { valueText } from "../words";
import { followDrag } from "./controls";

type Props = { histogram: NonNullable<Image["histogram"]>; shown: Point | null; onRange: (range: Point) => void };

/** The counts are on a logarithmic scale, so that a few stray texels show. Dragging chooses a range. */
export function Histogram({ histogram, shown, onRange }: Props) {
  const [dragged, setDragged] = useState<Point>();
  const [low, high] = histogram.range;
  const channels = Object.entries(histogram.counts);
  const most = Math.log1p(Math.max(1, ...channels.flatMap(([, counts]) => counts)));
  const outline = (counts: number[]) =>
    `M0 1${counts.map((one, bin) => `V${1 - Math.log1p(one) / most}H${(bin + 1) / counts.length}`).join("")}V1z`;
  const window = dragged ?? shown?.map((end) => Math.min(Math.max((end - low) / (high - low), 0), 1));

  const choose = (event: PointerEvent) => {
    const bounds = (event.currentTarget as Element).getBoundingClientRect();
    const start = (event.clientX - bounds.left) / bounds.width;
    let ends: Point | undefined;
    followDrag(event, (dx) => {
      const end = Math.min(Math.max(start + dx / bounds.width, 0), 1);
      setDragged((ends = [Math.min(start, end), Math.max(start, end)]));
    });
    const finish = () => {
      setDragged(undefined);
      if (ends && ends[0] < ends[1]) onRange(ends.map((end) => +(low + end * (high - low)).toPrecision(7)) as Point);
    };
    addEventListener("pointerup", finish, { once: true });
  };
  return (
    <div class="histogram">
      <svg viewBox="0 0 1 1" preserveAspectRatio="none" role="img" aria-label="Histogram" onPointerDown={choose}>
        {window && <rect x={Math.min(...window)} width={Math.abs(window[1] - window[0])} height="1" />}
        {channels.map(([channel, counts]) => (
          <path class={channels.length > 1 ? channel : ""} d={outline(counts)} />
        ))}
      </svg>
      <div class="line spread faint">
        <code>{valueText(low)}</code>
        drag to choose the range
        <code>{valueText(high)}</code>
      </div>
    </div>
  );
}
