// Questions to the server, as the state of a component.

import { useLayoutEffect, useReducer, useRef } from "preact/hooks";
import { editsOf } from "./edits";
import { place, shownFile } from "./place";
import {
  askOnce,
  join,
  type Job,
  keptReply,
  keyOf,
  leave,
  Priority,
  type Question,
  replays,
  type Reply,
} from "./server";

type Options = {
  priority?: number;
  /** Goes on showing the last answer until the next has come. */
  keep?: boolean;
  /** Waits this long first, so that a held key asks nothing. */
  delayMs?: number;
  file?: number;
};

export type Asked<T> = {
  answer?: T;
  picture?: ImageBitmap;
  /** The arguments that `answer` is for. */
  args?: Record<string, unknown>;
  error?: Error;
  busy: boolean;
  progress: string;
  retry: () => void;
  cancel: () => void;
};

function questionOf(verb: string, args: object, file = shownFile()): Question {
  if (!replays(verb) || "no_replay" in args) return { verb, args, file };
  const edits = editsOf(file);
  const edited = edits.length > 0 && verb !== "times" && verb !== "diff";
  return { verb, args: { ...(edited && { edits }), ...(place.partial && { partial: true }), ...args }, file };
}

export function ask<T>(verb: string, args: object) {
  return askOnce<T>(questionOf(verb, args));
}

/** Asks nothing while `args` is false or missing. */
export function useAsk<T>(verb: string, args: object | false | null | undefined, options: Options = {}): Asked<T> {
  const question = args ? questionOf(verb, args, options.file) : undefined;
  const key = question ? keyOf(question) : "";
  const [, redraw] = useReducer((count: number, _: void) => count + 1, 0);
  const own = useRef<{
    attempt: number;
    turn: number;
    job?: Job;
    shown?: { key: string; turn: number; args: object; reply: Reply<unknown> };
  }>({ attempt: 0, turn: 0 }).current;

  useLayoutEffect(() => {
    if (!question) return;
    const turn = ++own.turn;
    const watcher = () => redraw();
    let job: Job | undefined;
    const start = async () => {
      job = own.job = join(question, own.attempt > 0 ? Priority.wanted : (options.priority ?? 0), watcher);
      await job.ended;
      // An answer that comes late is still newer than what is shown, which keeps a picture moving under a held key.
      if (job.reply && turn > (own.shown?.turn ?? 0)) own.shown = { key, turn, args: question.args, reply: job.reply };
      redraw();
    };
    const timer = options.delayMs && !keptReply(key) ? setTimeout(start, options.delayMs) : void start();
    return () => {
      clearTimeout(timer);
      own.job = undefined;
      if (job) leave(job, watcher);
    };
  }, [key, own.attempt]);

  const job = own.job?.key === key ? own.job : undefined;
  const current = own.shown?.key === key ? own.shown.reply : keptReply(key);
  const earlier = options.keep && question && !job?.error ? own.shown : undefined;
  const reply = current ?? earlier?.reply;
  return {
    answer: reply?.answer as T | undefined,
    picture: reply?.picture,
    args: (current ? question?.args : earlier?.args) as Record<string, unknown> | undefined,
    error: job?.error,
    busy: !!question && !current && !job?.error,
    progress: job?.progress ?? "",
    retry() {
      ++own.attempt;
      own.job = own.shown = undefined;
      redraw();
    },
    cancel: () => job?.stop("You stopped this."),
  };
}
