// Shader text, to read and to edit.

import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";

// Beyond this, colouring would make each key press slow.
const LONGEST_COLOURED = 200_000;

const KEYWORDS =
  "if|else|for|while|do|loop|switch|case|default|break|continue|return|discard|struct|const|uniform|buffer|layout|in|" +
  "out|inout|flat|shared|fn|let|var|override|cbuffer|static|true|false|Op[A-Z]\\w*";
const TYPES =
  "void|bool\\d?|(?:float|half|double|u?int)(?:\\d(?:x\\d)?)?|[biud]?vec\\d[fhiu]?|d?mat\\d(?:x\\d)?[fh]?|[fiu](?:16|32)|" +
  "[iu]?(?:sampler|image)\\d\\w*|texture_\\w+|(?:RW)?Texture\\w+";
const TOKEN = new RegExp(
  `(?<comment>//.*|/\\*[^]*?(?:\\*/|$(?![^]))|^;.*)|(?<keyword>^[ \\t]*#[ \\t]*\\w+|@\\w+|\\b(?:${KEYWORDS})\\b)|` +
    `(?<type>\\b(?:${TYPES})\\b)|(?<number>(?<![\\w%])\\.?\\d[\\w.]*|"[^"\\n]*")`,
  "gm",
);

/** The pieces of each line. */
function coloured(text: string): ComponentChildren[][] {
  const lines: ComponentChildren[][] = [[]];
  const add = (piece: string, kind?: string) =>
    piece.split(/\r?\n/).forEach((part, index) => {
      if (index > 0) lines.push([]);
      if (part) lines.at(-1)!.push(kind ? <span class={kind}>{part}</span> : part);
    });
  let done = 0;
  for (const match of text.length > LONGEST_COLOURED ? [] : text.matchAll(TOKEN)) {
    add(text.slice(done, match.index));
    add(
      match[0],
      Object.keys(match.groups!).find((kind) => match.groups![kind]),
    );
    done = match.index + match[0].length;
  }
  add(text.slice(done));
  return lines;
}

export function Snippet({ text }: { text: string }) {
  return <code class="snippet">{coloured(text.trim())}</code>;
}

type Props = {
  text: string;
  current?: number;
  /** By line, from 1. */
  remarks?: Map<number, ComponentChildren>;
  breakpoints?: Set<number>;
  onBreakpoint?: (line: number) => void;
  onLine?: (line: number) => void;
};

export function Code({ text, current, remarks, breakpoints, onBreakpoint, onLine }: Props) {
  const lines = useMemo(() => coloured(text).map((pieces) => <code>{pieces}</code>), [text]);
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const line = box.current!.querySelector<HTMLElement>("[aria-current]");
    const { scrollTop, clientHeight } = box.current!;
    if (line && (line.offsetTop < scrollTop || line.offsetTop > scrollTop + clientHeight - 40))
      box.current!.scrollTop = line.offsetTop - clientHeight / 2;
  }, [text, current]);
  const click = ({ target }: MouseEvent) => {
    const line = Number((target as Element).closest<HTMLElement>("[data-line]")?.dataset.line);
    if (line && getSelection()?.isCollapsed) ((target as Element).matches(".gutter") ? onBreakpoint : onLine)?.(line);
  };
  return (
    <div class="code" ref={box} tabIndex={0} role="region" aria-label="Source" onClick={click}>
      {lines.map((line, index) => (
        <div data-line={index + 1} aria-current={index + 1 === current ? "step" : undefined}>
          <span class={breakpoints?.has(index + 1) ? "gutter stop" : "gutter"}>{index + 1}</span>
          {line}
          {remarks?.get(index + 1)}
        </div>
      ))}
    </div>
  );
}

/** A transparent text area over the coloured text. */
export function CodeEditor(props: {
  text: string;
  faults: number[];
  /** The caret starts on this line. */
  firstLine: number;
  onInput: (text: string) => void;
  onApply: () => void;
}) {
  const lines = useMemo(() => coloured(props.text), [props.text]);
  const area = useRef<HTMLTextAreaElement>(null);
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const caret = area.current!.value.split("\n", props.firstLine).join("\n").length;
    area.current!.setSelectionRange(caret, caret);
    area.current!.focus({ preventScroll: true });
    box.current!.querySelectorAll(".gutter")[props.firstLine - 1]?.scrollIntoView({ block: "center" });
  }, []);
  return (
    <div class="code editor" ref={box}>
      <div class="layers">
        <div aria-hidden="true">
          {lines.map((pieces, index) => (
            <div class={props.faults.includes(index + 1) ? "fault" : ""}>
              <span class="gutter">{index + 1}</span>
              <code>{pieces}</code>
            </div>
          ))}
        </div>
        <textarea
          ref={area}
          aria-label="Shader text"
          spellcheck={false}
          wrap="off"
          value={props.text}
          onInput={(event) => props.onInput(event.currentTarget.value)}
          onKeyDown={(event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && props.onApply()}
        />
      </div>
    </div>
  );
}
