import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

export function Toggle(props: {
  on: boolean;
  onChange: (on: boolean) => void;
  title?: string;
  children: ComponentChildren;
}) {
  return (
    <button aria-pressed={props.on} title={props.title} onClick={() => props.onChange(!props.on)}>
      {props.children}
    </button>
  );
}

/** `choices` pairs each value with its title. */
export function Choice(props: {
  label: string;
  value: string;
  choices: string[][];
  onChange: (value: string) => void;
}) {
  return (
    <select
      aria-label={props.label}
      title={props.label}
      value={props.value}
      onChange={(event) => props.onChange(event.currentTarget.value)}
    >
      {props.choices.map(([value, title]) => (
        <option value={value}>{title ?? value}</option>
      ))}
    </select>
  );
}

type FieldProps = {
  label: string;
  value: string;
  onChange: (value: string) => void;
  size?: number;
  placeholder?: string;
};

/** Takes effect at Enter or when it is left, and keeps what is being typed meanwhile. */
export function Field({ label, value, onChange, size = 7, placeholder }: FieldProps) {
  const [draft, setDraft] = useState<string>();
  return (
    <input
      aria-label={label}
      title={label}
      size={size}
      placeholder={placeholder}
      value={draft ?? value}
      onInput={(event) => setDraft(event.currentTarget.value)}
      onChange={(event) => {
        setDraft(undefined);
        onChange(event.currentTarget.value);
      }}
    />
  );
}

export function Card(props: { title: string; aside?: ComponentChildren; class?: string; children: ComponentChildren }) {
  return (
    <section class={`card ${props.class ?? ""}`} aria-label={props.title}>
      <div class="line heading">
        <h2>{props.title}</h2>
        {props.aside}
      </div>
      {props.children}
    </section>
  );
}

/** Large numbers over their names. One that is empty is left out. */
export function Figures({ figures }: { figures: Record<string, string | false | undefined> }) {
  return (
    <dl class="figures">
      {Object.entries(figures).map(
        ([name, value]) =>
          value && (
            <div>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

export function useSize<T extends HTMLElement>() {
  const ref = useRef<T>(null);
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const element = ref.current!;
    const measure = () => setSize({ width: element.clientWidth, height: element.clientHeight });
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    measure();
    return () => observer.disconnect();
  }, []);
  return [ref, size] as const;
}

/** Tells a drag from a click. Call it when the pointer goes down. */
export function followDrag(start: PointerEvent, onDrag: (dx: number, dy: number) => void, onClick?: () => void) {
  const listening = new AbortController();
  const { signal } = listening;
  let moved = false;
  const move = (event: PointerEvent) => {
    const [dx, dy] = [event.clientX - start.clientX, event.clientY - start.clientY];
    if ((moved ||= Math.hypot(dx, dy) > 4)) onDrag(dx, dy);
  };
  addEventListener("pointermove", move, { signal });
  addEventListener("pointerup", () => (listening.abort(), moved || onClick?.()), { signal });
  addEventListener("pointercancel", () => listening.abort(), { signal });
}

export function save(name: string, contents: Blob) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(contents), download: name });
  link.click();
  URL.revokeObjectURL(link.href);
}
