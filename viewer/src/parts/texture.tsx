// An image at an event, with all the ways to look at it.

import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import type { GpuObject, Image, Point, Texel } from "../answers";
import { ask, type Asked, useAsk } from "../ask";
import { adjust, go, numberIn, pinOf, place, pointIn, toSite } from "../place";
import { Priority } from "../server";
import { count, formatName, objectName, parted, valueText } from "../words";
import { Choice, Field, save, Toggle } from "./controls";
import { Histogram } from "./histogram";
import { ObjectLink } from "./links";
import { Busy, Failure, Loaded } from "./loaded";
import { Picture } from "./picture";
import { PlainTable } from "./table";
import { usualLook } from "./thumbnail";
import { Colour } from "./values";

const OVERLAYS = [
  ["", "No overlay"],
  ["draw", "Highlight the draw"],
  ["wireframe", "Wireframe"],
  ["depth-test", "Depth test"],
  ["stencil-test", "Stencil test"],
  ["nan", "NaN, ∞ and negative"],
];

function Channels() {
  const chosen = place.channels ?? "rgb";
  return (
    <span class="joined" role="group" aria-label="Channels">
      {["rgb", "r", "g", "b", "a"].map((one) => (
        <Toggle on={chosen === one} onChange={() => adjust({ channels: one === "rgb" ? null : one })}>
          {one.toUpperCase()}
        </Toggle>
      ))}
    </span>
  );
}

function RangeFields({ shown, fits }: { shown: Point; fits: boolean }) {
  const setEnd = (end: number) => (text: string) => {
    const range = shown.with(end, numberIn(text) ?? end);
    if (range[0] !== range[1]) adjust({ range: range.join() });
  };
  return (
    <span class="joined" role="group" aria-label="Range">
      <Field label="Value shown as black" size={5} value={valueText(shown[0])} onChange={setEnd(0)} />
      <Field label="Value shown as white" size={5} value={valueText(shown[1])} onChange={setEnd(1)} />
      <Toggle
        on={fits}
        title="From the least to the greatest value"
        onChange={(on) => adjust({ range: on ? "fit" : "usual" })}
      >
        Fit
      </Toggle>
    </span>
  );
}

function Parts({ image }: { image: Image }) {
  const object = useAsk<GpuObject>("object", { id: image.resource.id }).answer;
  const size = (name: string) => Number(object?.properties[name] ?? 1);
  const numbered = (length: number, word: string) =>
    Array.from({ length }, (_, index) => [`${index}`, `${word} ${index}`]);
  const layers = Math.max(size("layers"), size("depth") >> (image.mip ?? 0));
  const choose = (key: string) => (value: string) => adjust({ [key]: value, ...(key === "mip" && { pixel: null }) });
  return (
    <>
      {/D\d+.*S8|depth.*stencil/.test(image.format) && (
        <Choice label="Aspect" value={image.aspect!} choices={[["depth"], ["stencil"]]} onChange={choose("aspect")} />
      )}
      {size("mips") > 1 && (
        <Choice
          label="Mip level"
          value={`${image.mip}`}
          choices={numbered(size("mips"), "Mip")}
          onChange={choose("mip")}
        />
      )}
      {layers > 1 && (
        <Choice
          label="Layer"
          value={`${image.layer}`}
          choices={numbered(layers, size("depth") > 1 ? "Slice" : "Layer")}
          onChange={choose("layer")}
        />
      )}
      {size("samples") > 1 && (
        <Choice
          label="Sample"
          value={place.sample ?? ""}
          choices={[
            ["", image.aspect === "color" ? "Mean of samples" : "First sample"],
            ...numbered(size("samples"), "Sample"),
          ]}
          onChange={choose("sample")}
        />
      )}
    </>
  );
}

function TexelValue({ part, at, grey }: { part: object; at: Point; grey: boolean }) {
  const texel = useAsk<{ value: Texel }>("pixel", { ...part, at: at.join() }, { delayMs: 60 }).answer;
  return (
    <span class="line" aria-label="Texel">
      <code>{at.join(", ")}</code>
      {texel && <Colour value={texel.value} grey={grey} />}
    </span>
  );
}

function Statistics({ part, shown }: { part: object; shown: Point | null }) {
  const args = { ...part, channels: place.channels, histogram: true, stats: true };
  const asked = useAsk<Image>("image", args, { keep: true, delayMs: 120, priority: Priority.thumbnail });
  return (
    <div class="statistics">
      <Loaded from={asked} doing="Counting">
        {({ histogram, statistics }) => (
          <>
            <Histogram histogram={histogram!} shown={shown} onRange={(range) => adjust({ range: range.join() })} />
            <PlainTable rows={statistics!} names={["channel", "min", "max", "mean", "nans", "infinities"]} />
          </>
        )}
      </Loaded>
    </div>
  );
}

type Props = {
  event?: number;
  /** The event that is likely to be shown next. Its picture is fetched while the user looks at this one. */
  ahead?: number;
  resource?: string | number;
  /** The overlays that show a draw apply. */
  isDraw?: boolean;
  /** Takes the place of the message when there is no picture. */
  failure?: (asked: Asked<Image>) => ComponentChildren;
};

export function Texture({ event, ahead, resource, isDraw, failure }: Props) {
  const [hovered, setHovered] = useState<Point>();
  const [saveError, setSaveError] = useState<string>();
  const { aspect, mip, layer, sample, channels, range } = place;
  const part = { event, resource, mip, layer, sample, ...(aspect && { [aspect]: true }) };
  // The format comes with the picture. The last one's is nearly always right, and otherwise it is asked for again.
  const format = useRef("");
  const lookFor = (known: string) => {
    const usual = usualLook(known);
    const fit = (range ? range === "fit" : usual.fit) || undefined;
    const gamma = (place.gamma ? place.gamma === "1" : usual.gamma && channels !== "a") || undefined;
    return { channels, fit, gamma, range: range?.includes(",") ? range : undefined };
  };
  const look = lookFor(format.current);
  const overlays = OVERLAYS.filter(([name]) => isDraw || name === "" || name === "nan");
  const overlay = overlays.find(([name]) => name === place.overlay)?.[0];
  const args = { ...part, ...look, overlay, opaque: true, picture: "png" };
  const asked = useAsk<Image>("image", args, { keep: true });
  useAsk("image", ahead !== undefined && !asked.busy && { ...args, event: ahead }, { priority: Priority.thumbnail });
  const image = asked.answer;
  if (image && format.current !== image.format) {
    format.current = image.format;
    if (JSON.stringify(lookFor(image.format)) !== JSON.stringify(look)) adjust({});
  }

  const pick = (pixel: Point) => {
    const site = { ...image!, sample: numberIn(sample), pixel };
    const pin = pinOf(image!.event, site);
    if (place.view !== "frame") go({ ...toSite(image!.event, site), pin, story: null });
    else (place.pin ? adjust : go)({ pixel: pixel.join(), pin });
  };
  const saveAs = async (type: string) => {
    try {
      const reply = await ask<Image>("image", type === "png" ? asked.args! : { ...part, picture: type });
      save(`${objectName(reply.answer.resource)} ${reply.answer.event}.${type}`, reply.bytes);
      setSaveError(undefined);
    } catch (error) {
      setSaveError((error as Error).message);
    }
  };
  const pixel = pointIn(place.pixel);
  const probed = [hovered, pixel].find((one) => one && image && one[0] < image.width && one[1] < image.height);
  return (
    <div class="texture" data-event={asked.busy ? undefined : image?.event}>
      <div class="toolbar">
        <Channels />
        <RangeFields shown={image?.range ?? [0, 1]} fits={!!look.fit} />
        <Toggle
          on={!!look.gamma}
          title="Apply the sRGB curve, as linear values need"
          onChange={(on) => adjust({ gamma: +on })}
        >
          Gamma
        </Toggle>
        <Toggle on={!!place.histogram} onChange={(on) => adjust({ histogram: on ? 1 : null })}>
          Histogram
        </Toggle>
        <Choice
          label="Overlay"
          value={overlay ?? ""}
          choices={overlays}
          onChange={(name) => adjust({ overlay: name })}
        />
        {image && <Parts image={image} />}
      </div>
      <Picture label="Picture" picture={asked.picture} pixel={pixel} onPick={pick} onHover={setHovered}>
        {asked.error && (failure?.(asked) ?? <Failure from={asked} />)}
        {asked.busy && <Busy from={asked} doing="Replaying" />}
      </Picture>
      {place.histogram && !asked.error && <Statistics part={part} shown={image?.range ?? null} />}
      {image && (
        <div class="status">
          <ObjectLink object={image.resource} />
          <span class="faint clipped">{parted(`${image.width}×${image.height}`, formatName(image.format))}</span>
          {image.undefined && <span class="chip warning">undefined contents</span>}
          {image.overlay?.map((one) => (
            <span class="colour">
              <i class="swatch" style={{ background: `rgb(${one.color})` }} />
              {one.name} {count(one.pixels)}
            </span>
          ))}
          <span class="grow bad clipped">{saveError}</span>
          {probed ? (
            <TexelValue part={part} at={probed} grey={image.aspect !== "color"} />
          ) : (
            <span class="faint clipped">Click a pixel for its history</span>
          )}
          {["png", "exr"].map((type) => (
            <button class="quiet" title={`Save as ${type.toUpperCase()}`} onClick={() => saveAs(type)}>
              ↓ {type.toUpperCase()}
            </button>
          ))}
        </div>
      )}
    </div>
  );
}
