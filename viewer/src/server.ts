// Asks the server. Answers are kept, and questions that need the device wait here, where they can still be dropped.

export type Reply<T> = { answer: T; picture?: ImageBitmap; bytes: Blob };

/** Lower goes first. */
export const Priority = { wanted: 0, thumbnail: 1, extra: 2 };

export type Question = { verb: string; args: object; file: number };

// These only move the replay to an event, which the next question gains from.
const SEEKS = new Set(["image", "pixel", "state", "buffer", "vertices", "mesh"]);
const LONG_WORK = new Set([
  ...["history", "explain", "nan", "debug", "validate", "replay", "diff"],
  ...["times", "flamegraph", "bottlenecks", "overdraw", "shader-cost"],
]);
// Ending a question ends its worker too, so it gets a little time to finish.
const PATIENCE_MS = 1500;
// Such a line of progress casts doubt on the answer, so it must outlast it.
const NOTE = "note: ";
const MOST_KEPT_BYTES = 256 << 20;
const MOST_KEPT_ANSWERS = 400;

export const replays = (verb: string) => SEEKS.has(verb) || LONG_WORK.has(verb);

export class Stopped extends Error {}

const jobs = new Map<string, Job>();
const waiting = new Set<Job>();
let running: Job | undefined;
let impatience = 0;
let version: string | null = null;

export class Job {
  progress = "";
  reply?: Reply<unknown>;
  error?: Error;
  size = 0;
  readonly watchers = new Set<() => void>();
  private readonly ending = Promise.withResolvers<void>();
  readonly ended = this.ending.promise;
  private readonly aborter = new AbortController();

  constructor(
    readonly key: string,
    readonly question: Question,
    public priority: number,
  ) {}

  stop(why: string) {
    this.aborter.abort();
    this.end(new Stopped(why));
  }

  async run() {
    try {
      this.reply = await this.exchange();
      this.end();
    } catch (error) {
      const gone = new Error("the viewer's server does not answer; see whether `gpuwhy view` still runs");
      this.end(error instanceof TypeError ? gone : (error as Error));
    }
  }

  private end(error?: Error) {
    if (this.error) return;
    this.error = error;
    // The server keeps times itself, and only it knows whether they are the latest.
    if (error || this.question.verb === "times") jobs.delete(this.key);
    waiting.delete(this);
    if (running === this) running = undefined;
    this.ending.resolve();
    forgetOldest();
    startNext();
  }

  private async exchange(): Promise<Reply<unknown>> {
    const { verb, args, file } = this.question;
    const response = await fetch(`api/${verb}${location.search}&file=${file}`, {
      method: "POST",
      body: JSON.stringify(args),
      signal: this.aborter.signal,
    });
    if (!response.ok) throw new Error((await response.text()).trim() || `the server refused (${response.status})`);
    const now = response.headers.get("Gpuwhy-Version");
    if ((version ??= now) !== now) dispatchEvent(new Event("file-changed"));

    // Lines of progress, then one with the answer, then the picture's bytes.
    let last: { progress?: string; error?: string; answer?: unknown } = {};
    let decoder = new TextDecoder();
    let line = "";
    const rest: BlobPart[] = [];
    const reader = response.body!.getReader();
    for (let read; !(read = await reader.read()).done;) {
      let chunk = read.value;
      this.size += chunk.length;
      for (let end; !("answer" in last) && (end = chunk.indexOf(10)) >= 0; chunk = chunk.subarray(end + 1)) {
        last = JSON.parse(line + decoder.decode(chunk.subarray(0, end)));
        [line, decoder] = ["", new TextDecoder()];
        if (last.progress?.startsWith(NOTE)) {
          dispatchEvent(new CustomEvent("note", { detail: { file, text: last.progress.slice(NOTE.length) } }));
        } else if (last.progress) this.progress = last.progress;
        if (last.progress) this.watchers.forEach((tell) => tell());
      }
      if ("answer" in last) rest.push(chunk);
      else line += decoder.decode(chunk, { stream: true });
    }
    if (!("answer" in last)) throw new Error(last.error ?? "the answer was cut short; try again");

    const bytes = new Blob(rest);
    const isPng = bytes.size > 0 && "picture" in args && args.picture === "png";
    const picture = isPng ? await createImageBitmap(bytes, { colorSpaceConversion: "none" }) : undefined;
    if (picture) this.size += 4 * picture.width * picture.height;
    return { answer: last.answer, picture, bytes };
  }
}

function forgetOldest() {
  let bytes = 0;
  let count = 0;
  for (const job of [...jobs.values()].reverse()) {
    if (!job.reply || job.watchers.size > 0) continue;
    bytes += job.size;
    if (bytes > MOST_KEPT_BYTES || ++count > MOST_KEPT_ANSWERS) jobs.delete(job.key);
  }
}

function startNext() {
  const [next] = [...waiting].sort((a, b) => a.priority - b.priority);
  const blocker = running;
  if (!blocker || !next) {
    clearTimeout(impatience);
    impatience = 0;
  }
  if (!next) return;
  if (!blocker) {
    waiting.delete((running = next));
    void next.run();
  } else if (next.priority === Priority.wanted && LONG_WORK.has(blocker.question.verb)) {
    if (blocker.priority === Priority.wanted && blocker.watchers.size > 0) return;
    impatience ||= setTimeout(() => blocker.stop("This was stopped to make way for what you asked next."), PATIENCE_MS);
  }
}

export const keyOf = (question: Question) => JSON.stringify(question);
export const keptReply = (key: string) => jobs.get(key)?.reply;

/** Starts a question, or joins it. `watcher` hears of its progress until `leave`. */
export function join(question: Question, priority: number, watcher: () => void): Job {
  const key = keyOf(question);
  const known = jobs.get(key);
  const job = known ?? new Job(key, question, priority);
  job.watchers.add(watcher);
  job.priority = Math.min(job.priority, priority);
  jobs.delete(key);
  jobs.set(key, job);
  if (known) return job;
  const needsDevice = replays(question.verb) && !("no_replay" in question.args || "kept" in question.args);
  if (needsDevice) waiting.add(job);
  else void job.run();
  // A view asks several things at once, and the most wanted need not come first.
  queueMicrotask(startNext);
  return job;
}

export function leave(job: Job, watcher: () => void) {
  job.watchers.delete(watcher);
  if (job.watchers.size > 0 || job.reply || job.error) return;
  if (waiting.has(job) || job.question.verb === "sql") job.stop("Nobody waits for this.");
  else startNext();
}

export async function askOnce<T>(question: Question): Promise<Reply<T>> {
  const watcher = () => {};
  const job = join(question, Priority.wanted, watcher);
  await job.ended;
  leave(job, watcher);
  if (job.error) throw job.error;
  return job.reply as Reply<T>;
}
