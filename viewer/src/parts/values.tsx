// Any JSON, with objects as links.

import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Json, Reference, Texel, Values } from "../answers";
import { counted, isNotFinite, valueText } from "../words";
import { ObjectLink } from "./links";

const MOST_MEMBERS_AT_ONCE = 200;

const isPlain = (value: Json) => value === null || typeof value !== "object";

function referenceIn(value: Json): Reference | undefined {
  if (isPlain(value) || Array.isArray(value)) return;
  const { id, object, type, name } = value as Values;
  const isReference = typeof (id ?? object) === "number" && typeof type === "string" && typeof name === "string";
  return isReference && Object.keys(value!).length === 3 ? { id: (id ?? object) as number, type, name } : undefined;
}

function isShort(value: Json): boolean {
  if (isPlain(value) || referenceIn(value)) return true;
  const members = Object.values(value!) as Json[];
  return members.length <= (Array.isArray(value) ? 16 : 4) && members.every(isPlain);
}

const isMatrix = (value: Json): value is Json[][] =>
  Array.isArray(value) &&
  value.length > 1 &&
  value.length <= 16 &&
  value.every(
    (one) =>
      Array.isArray(one) &&
      one.length <= 4 &&
      one.every((cell) => typeof cell === "number" || cell === null || isNotFinite(cell)),
  );

export function Value({ value, depth = 0 }: { value: Json | undefined; depth?: number }) {
  const [isOpen, setOpen] = useState(depth < 3);
  const reference = value ? referenceIn(value) : undefined;
  if (reference) return <ObjectLink object={reference} />;
  if (value == null || isShort(value)) return <code class={isNotFinite(value) ? "bad" : ""}>{valueText(value)}</code>;
  if (isMatrix(value)) {
    return (
      <div class="matrix" style={{ gridTemplateColumns: `repeat(${value[0].length + 1}, max-content)` }}>
        {value.map((one, index) => [<span class="faint">[{index}]</span>, one.map((cell) => <Value value={cell} />)])}
      </div>
    );
  }
  const size = Object.keys(value).length;
  if (Array.isArray(value) && size === 1) return <Value value={value[0]} depth={depth} />;
  if (isOpen) return <Members values={value as Values} depth={depth + 1} />;
  return (
    <button class="quiet" onClick={() => setOpen(true)}>
      ▸ {counted(size, Array.isArray(value) ? "item" : "member")}
    </button>
  );
}

type MembersProps = { values: Values; depth?: number; marked?: Values; after?: (name: string) => ComponentChildren };

export function Members({ values, depth = 0, marked, after }: MembersProps) {
  const [most, setMost] = useState(MOST_MEMBERS_AT_ONCE);
  const members = Object.entries(values);
  return (
    <dl class="members">
      {members.slice(0, most).map(([name, value]) => (
        <div key={name} class={marked && name in marked ? "marked" : ""}>
          <dt>{name}</dt>
          <dd>
            <Value value={value} depth={depth} />
            {after?.(name)}
          </dd>
        </div>
      ))}
      {members.length > most && <button onClick={() => setMost(2 * most)}>{members.length - most} more</button>}
    </dl>
  );
}

/** A texel's colour, and its numbers. */
export function Colour({ value, grey }: { value: Json | undefined; grey?: boolean }) {
  if (!Array.isArray(value) || value.length !== 4) return <Value value={value} />;
  const texel = value as Texel;
  const parts = (grey ? [texel[0], texel[0], texel[0]] : texel.slice(0, 3)).map((one) => 255 * +one);
  const isBad = isNotFinite(texel);
  const short = texel.map((one) => (typeof one === "number" && !Number.isInteger(one) ? +one.toPrecision(4) : one));
  return (
    <span class="colour" title={texel.join(", ")}>
      <i class={isBad ? "swatch hatched" : "swatch"} style={isBad ? {} : { background: `rgb(${parts})` }} />
      <Value value={grey ? texel[0] : short} />
    </span>
  );
}
