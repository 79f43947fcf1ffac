import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { GpuObject, Image, Pass, Point, Site, State } from "../answers";
import { useAsk } from "../ask";
import { useFile } from "../file";
import { partOf } from "../place";
import { Priority } from "../server";
import { isImage, isLinear } from "../words";
import { Canvas } from "./picture";

const SIDE = 192;

function useIsOnScreen() {
  const ref = useRef<HTMLSpanElement>(null);
  const [isOnScreen, setOnScreen] = useState(false);
  useLayoutEffect(() => {
    const observer = new IntersectionObserver((entries) => setOnScreen(entries.at(-1)!.isIntersecting));
    observer.observe(ref.current!);
    return () => observer.disconnect();
  }, []);
  return [ref, isOnScreen] as const;
}

/** How an image of this format is best shown when the user has not said. */
export function usualLook(format = "") {
  return {
    fit: /^(VK_FORMAT_(X8_)?[DS]\d|depth|stencil)/.test(format) || undefined,
    gamma: isLinear(format) || undefined,
  };
}

type Props = {
  event?: number | null;
  site?: Site;
  format?: string;
  dispatch?: boolean;
  instead?: string;
  delayMs?: number;
};

/** Drawn once it is on screen. `instead` is shown where there can be no picture. */
export function Thumbnail({ event, site, format, dispatch, instead, delayMs }: Props) {
  const { isEager } = useFile();
  const [ref, isOnScreen] = useIsOnScreen();
  const wanted = isOnScreen && isEager && event != null;
  const state = useAsk<State>("state", wanted && dispatch && { event, no_replay: true });
  const [stored] = state.answer ? storedImages(state.answer) : [];
  const chosen = dispatch ? stored : site;
  const id = wanted && !format && !dispatch && site?.resource?.id;
  const object = useAsk<GpuObject>("object", !!id && { id });
  const args = {
    event,
    ...partOf(chosen ?? {}),
    ...usualLook(stored?.format ?? format ?? (object.answer?.properties.format as string)),
    max_size: SIDE,
    picture: "png",
  };
  const image = useAsk<Image>("image", wanted && chosen && !object.busy && args, {
    priority: Priority.thumbnail,
    delayMs,
    keep: true,
  });
  // It stays when it has scrolled away, and asks nothing meanwhile.
  const last = useRef(image);
  if (isOnScreen) last.current = image;
  const { picture, answer, error } = last.current;
  const share = (pixel: Point, { width, height }: Image) => ({
    left: `${(100 * (pixel[0] + 0.5)) / width}%`,
    top: `${(100 * (pixel[1] + 0.5)) / height}%`,
  });
  return (
    <span
      class={(image.busy || object.busy) && !picture ? "thumbnail waiting" : "thumbnail"}
      ref={ref}
      title={error?.message}
    >
      {picture && answer ? (
        <span style={{ "--aspect": `${picture.width / picture.height}` }}>
          <Canvas picture={picture} />
          {site?.pixel && <i class="reticle ringed" style={share(site.pixel, answer)} />}
        </span>
      ) : (
        !image.busy && (error ? "no picture" : instead)
      )}
    </span>
  );
}

/** The images that a draw or a dispatch may store to. */
export function storedImages(state: State) {
  const slots = state.descriptors.filter((one) => one.used && one.type.includes("storage")).flatMap((one) => one.slots);
  return slots.filter((slot) => isImage(slot.resource)).map((slot) => ({ ...slot, resource: slot.resource! }));
}

export function PassThumbnail({ pass }: { pass: Pass }) {
  const [target] = pass.targets;
  return (
    <Thumbnail
      event={pass.last_draw ?? pass.first_event}
      site={target && {}}
      format={target?.format}
      dispatch={pass.type === "compute"}
      instead={pass.type}
    />
  );
}
