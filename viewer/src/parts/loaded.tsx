// An answer, or else its progress, or why there is none.

import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Asked } from "../ask";
import { go, place } from "../place";
import { Stopped } from "../server";
import { sentence } from "../words";

const TICK_MS = 250;

/** Sets what a message has in backquotes as code. */
export function Prose({ text }: { text: string }) {
  const parts = sentence(text).split(/`([^`]+)`/);
  return <>{parts.map((part, index) => (index % 2 ? <code>{part}</code> : part))}</>;
}

export function Notes({ notes, grave }: { notes?: string[]; grave?: boolean }) {
  return (
    <>
      {notes?.map((note) => (
        <p class={grave ? "note bad" : "note"}>
          <Prose text={note} />
        </p>
      ))}
    </>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="empty" role="status">
      <b>
        <Prose text={title} />
      </b>
      {children}
    </div>
  );
}

export function Failure({ from }: { from: Pick<Asked<unknown>, "error" | "retry"> }) {
  const message = from.error!.message;
  const split = message.includes("; ") ? message.lastIndexOf("; ") : message.length;
  const isLasting = /, which lacks the |has no times/.test(message);
  return (
    <Empty title={message.slice(0, split)}>
      {!isLasting && <Notes notes={split < message.length ? [message.slice(split + 2)] : []} />}
      <div class="line">
        {message.includes("--partial") && !place.partial && (
          <button class="primary" onClick={() => go({ partial: 1 })}>
            Replay with zeros for what is missing
          </button>
        )}
        {!isLasting && <button onClick={from.retry}>{from.error instanceof Stopped ? "Run it again" : "Retry"}</button>}
      </div>
    </Empty>
  );
}

export function Busy({ from, doing }: { from: Asked<unknown>; doing: string }) {
  // Quick work shows nothing. An animation would take the CPU from a software GPU, so the spinner turns by ticks.
  const [waited, setWaited] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setWaited((before) => before + TICK_MS), TICK_MS);
    return () => clearInterval(timer);
  }, []);
  const seconds = Math.floor(waited / 1000);
  return (
    <div class={waited > 0 ? "busy" : "busy unseen"} role="progressbar" aria-label={doing}>
      <i class="spinner" style={{ rotate: `${(45 * waited) / TICK_MS}deg` }} />
      <span>
        {doing}
        {from.progress ? `: ${from.progress}` : "…"}
      </span>
      {seconds > 1 && <span class="faint">{seconds} s</span>}
      {seconds > 1 && <button onClick={from.cancel}>Stop</button>}
    </div>
  );
}

export function Loaded<T>(props: { from: Asked<T>; doing: string; children: (answer: T) => ComponentChildren }) {
  const { from, doing, children } = props;
  if (from.error) return <Failure from={from} />;
  if (from.answer === undefined) return from.busy ? <Busy from={from} doing={doing} /> : null;
  return (
    <div class={from.busy ? "loaded stale" : "loaded"} aria-busy={from.busy}>
      {children(from.answer)}
    </div>
  );
}
