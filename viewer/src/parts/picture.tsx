// A picture to zoom, pan and pick pixels in.

import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Point } from "../answers";
import { pressKey } from "../keys";
import { followDrag, useSize } from "./controls";

const MARGIN = 12;
const MOST_ZOOM = 128;

/** The middle of the view is at x, y as shares of the picture's size. It holds for pictures of one `size`. */
export type Camera = { scale: number; x: number; y: number; size: string };

export function Canvas({ picture, ...rest }: { picture: ImageBitmap; style?: Record<string, string>; class?: string }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  useLayoutEffect(() => {
    const context = canvas.current!.getContext("2d")!;
    context.globalCompositeOperation = "copy";
    context.drawImage(picture, 0, 0);
  }, [picture]);
  return <canvas ref={canvas} width={picture.width} height={picture.height} {...rest} />;
}

type Props = {
  label: string;
  picture?: ImageBitmap;
  pixel?: Point;
  onPick?: (pixel: Point) => void;
  onHover?: (pixel: Point | undefined) => void;
  /** For pictures that move together. */
  shared?: [Camera | undefined, (camera: Camera | undefined) => void];
  children?: ComponentChildren;
};

export function Picture({ label, picture, pixel, onPick, onHover, shared, children }: Props) {
  const [box, room] = useSize<HTMLDivElement>();
  const own = useState<Camera>();
  const [chosen, setCamera] = shared ?? own;
  const { width, height } = picture ?? { width: 1, height: 1 };
  const size = `${width}×${height}`;
  const fitting = Math.max(Math.min((room.width - 2 * MARGIN) / width, (room.height - 2 * MARGIN) / height), 1e-3);
  const camera = chosen?.size === size ? chosen : { scale: fitting, x: 0.5, y: 0.5, size };
  const { scale } = camera;
  const left = room.width / 2 - camera.x * width * scale;
  const top = room.height / 2 - camera.y * height * scale;

  const moveTo = (x: number, y: number, newScale: number) =>
    setCamera({ size, scale: newScale, x: Math.min(Math.max(x, 0), 1), y: Math.min(Math.max(y, 0), 1) });
  const pointAt = (event: MouseEvent): Point => {
    const bounds = box.current!.getBoundingClientRect();
    return [(event.clientX - bounds.left - left) / scale, (event.clientY - bounds.top - top) / scale];
  };
  const pixelAt = ([x, y]: Point): Point | undefined =>
    picture && x >= 0 && y >= 0 && x < width && y < height ? [Math.floor(x), Math.floor(y)] : undefined;
  const middle: Point = [camera.x * width, camera.y * height];
  const zoom = (factor: number, [x, y]: Point = pixel ? [pixel[0] + 0.5, pixel[1] + 0.5] : middle) => {
    const wanted = Math.min(Math.max(scale * factor, Math.min(fitting / 2, 1)), Math.max(MOST_ZOOM, fitting));
    const kept = scale / wanted;
    moveTo((x + (middle[0] - x) * kept) / width, (y + (middle[1] - y) * kept) / height, wanted);
  };
  const pick = (point: Point) => {
    const picked = pixelAt(point);
    if (picked) onPick?.(picked);
  };
  const nudge = (dx: number, dy: number) => () => {
    const [x, y] =
      pixel && onPick ? [pixel[0] + dx, pixel[1] + dy] : [middle[0] + (40 * dx) / scale, middle[1] + (40 * dy) / scale];
    if (camera === chosen) moveTo(x / width, y / height, scale);
    if (pixel) pick([x, y]);
  };
  const keys = {
    "+": () => zoom(1.5),
    "=": () => zoom(1.5),
    "-": () => zoom(1 / 1.5),
    0: () => setCamera(undefined),
    Enter: () => pick(middle),
    "Shift+ArrowLeft": nudge(-1, 0),
    "Shift+ArrowRight": nudge(1, 0),
    "Shift+ArrowUp": nudge(0, -1),
    "Shift+ArrowDown": nudge(0, 1),
  };
  const place = (x: number, y: number, across: number, down: number) => ({
    left: `${left + x * scale}px`,
    top: `${top + y * scale}px`,
    width: `${across * scale}px`,
    height: `${down * scale}px`,
  });
  return (
    <div class="picture" ref={box}>
      <div
        class={onPick ? "surface picks" : "surface"}
        role="img"
        aria-label={label}
        tabIndex={0}
        onKeyDown={(event) => pressKey(keys, event)}
        onWheel={(event) => {
          event.preventDefault();
          zoom(2 ** (-event.deltaY / (event.deltaMode ? 10 : 300)), pointAt(event));
        }}
        onPointerDown={(event) => {
          if (event.button === 2) return;
          const pan = (dx: number, dy: number) =>
            moveTo(camera.x - dx / scale / width, camera.y - dy / scale / height, scale);
          followDrag(event, pan, () => pick(pointAt(event)));
        }}
        onPointerMove={(event) => onHover?.(pixelAt(pointAt(event)))}
        onPointerLeave={() => onHover?.(undefined)}
      >
        {picture && <Canvas picture={picture} class={scale >= 2 ? "sharp" : ""} style={place(0, 0, width, height)} />}
        {pixel && pixelAt(pixel) && (
          <i class={scale < 12 ? "reticle ringed" : "reticle"} style={place(...pixel, 1, 1)} />
        )}
      </div>
      {picture && (
        <div class="zoom joined">
          <button aria-label="Zoom out" onClick={keys["-"]}>
            −
          </button>
          <button
            title={camera === chosen ? "Fit (0)" : "Actual size"}
            onClick={camera === chosen ? keys[0] : () => zoom(1 / scale)}
          >
            {Math.round(100 * scale)}%
          </button>
          <button aria-label="Zoom in" onClick={keys["+"]}>
            +
          </button>
        </div>
      )}
      {children && <div class="over">{children}</div>}
    </div>
  );
}
