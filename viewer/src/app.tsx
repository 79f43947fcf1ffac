import type { ComponentType } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Info, Profile } from "./answers";
import { useAsk } from "./ask";
import { editsOf, setEdits } from "./edits";
import { FileContext, type OpenFile } from "./file";
import { Frame } from "./frame/frame";
import { useKeys } from "./keys";
import { Link } from "./parts/links";
import { Empty, Loaded, Notes, Prose } from "./parts/loaded";
import { adjust, type Changes, go, place, shownFile } from "./place";
import { Priority } from "./server";
import { Compare } from "./views/compare";
import { CrashReport } from "./views/crash";
import { AllFindings } from "./views/findings";
import { Graph } from "./views/graph";
import { Help } from "./views/help";
import { Objects } from "./views/objects";
import { Overview } from "./views/overview";
import { Recording } from "./views/recording";
import { Sql } from "./views/sql";
import { Timing } from "./views/timing";
import { baseName, counted } from "./words";

// Timing replays the frame many times, so a larger one is timed only on request.
const MOST_DRAWS_TIMED_UNASKED = 20_000;
const MOST_NOTES = 3;

type View = { name: string; title: string; Body: ComponentType; applies?: (file: OpenFile) => boolean };
const hasCommands = (file: OpenFile) => file.canReplay;
const VIEWS: View[] = [
  { name: "overview", title: "Overview", Body: Overview },
  { name: "frame", title: "Frame", Body: Frame, applies: (file) => !file.isTiming },
  { name: "timing", title: "Timing", Body: Timing, applies: (file) => file.canReplay || !file.hasCrash },
  { name: "graph", title: "Graph", Body: Graph, applies: hasCommands },
  { name: "findings", title: "Findings", Body: AllFindings, applies: hasCommands },
  { name: "objects", title: "Objects", Body: Objects, applies: hasCommands },
  { name: "crash", title: "Crash", Body: CrashReport, applies: (file) => file.hasCrash },
  { name: "compare", title: "Compare", Body: Compare, applies: (file) => file.names.length > 1 },
  { name: "sql", title: "SQL", Body: Sql },
];
// Whoever opens two files wants to compare them.
const viewOf = (names: string[]) =>
  VIEWS.find((one) => one.name === (place.view ?? (names.length > 1 ? "compare" : "overview"))) ?? VIEWS[0];
const toView = (view: View): Changes => ({ view: view.name, tab: null });

function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem("theme") ?? "";
}

function switchTheme() {
  const isDark = localStorage.getItem("theme") ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark");
  localStorage.setItem("theme", isDark === "dark" ? "light" : "dark");
  applyTheme();
}

function useOpenFile(names: string[], info: Info): OpenFile {
  const isTiming = info.kind === "timing";
  const canReplay = !isTiming && (!info.imported_from || info.api === "WebGPU");
  const hasCrash = !!info.crash || info.imported_from === "crash record";
  const isEager = canReplay && !hasCrash;
  const [round, setRound] = useState(0);
  const [wanted, setWanted] = useState(!canReplay && !hasCrash && !isTiming);
  const isCheap = isEager && info.counts.draws <= MOST_DRAWS_TIMED_UNASKED;
  if (!wanted && isCheap && viewOf(names) === VIEWS[0]) setWanted(true);

  const kept = useAsk<Profile | null>("times", round === 0 && { kept: true });
  // The times that a browser stored cannot be measured again, and have none of draws.
  const source = round > 0 && info.api === "WebGPU" ? "replay" : undefined;
  const measured = useAsk<Profile>("times", (round > 0 || (wanted && kept.answer === null)) && { source }, {
    priority: round > 0 ? Priority.wanted : Priority.extra,
  });
  const measure = () => {
    setRound(round + 1);
    measured.retry();
  };
  const times = { ...measured, answer: measured.answer ?? kept.answer ?? undefined, busy: measured.busy || kept.busy };
  return { names, info, canReplay, hasCrash, isTiming, isEager, times, measure };
}

type Note = { file: number; text: string };

// Kept for the life of the page, since an answer that is shown again brings no note.
const notes = new Map<string, Note>();
const dismissed = new Set<Note>();
addEventListener("note", (event) => {
  const note = (event as CustomEvent<Note>).detail;
  if (notes.has(JSON.stringify(note))) return;
  notes.set(JSON.stringify(note), note);
  adjust({});
});

function Banners({ names }: { names: string[] }) {
  const shownNotes = [...notes.values()].filter((note) => !dismissed.has(note)).slice(-MOST_NOTES);
  const [isStale, setStale] = useState(false);
  useEffect(() => addEventListener("file-changed", () => setStale(true)), []);
  return (
    <>
      {isStale && (
        <p class="banner" role="alert">
          The file has changed, so some of this page is out of date.
          <button onClick={() => location.reload()}>Reload</button>
        </p>
      )}
      {shownNotes.map((note) => (
        <p class="banner" role="note">
          <span class="grow">
            {names.length > 1 && `${"AB"[note.file]}: `}
            <Prose text={note.text} />.
          </span>
          <button onClick={() => (dismissed.add(note), adjust({}))}>Hide</button>
        </p>
      ))}
      {editsOf().length > 0 && (
        <p class="banner">
          Pictures and values come from a replay with {counted(editsOf().length, "edited shader")}. The file is
          unchanged.
          <button onClick={() => setEdits([])}>Revert</button>
        </p>
      )}
      {place.partial && (
        <p class="banner">
          Zeros stand in for data that the capture lacks, so values may not be the page's.
          <button onClick={() => go({ partial: null })}>Stop</button>
        </p>
      )}
    </>
  );
}

function TimingCapture({ view }: { view: View }) {
  if (view.name === "overview" || view.name === "timing") return <Recording />;
  return (
    <Empty title="This is a timing capture, which holds times but no commands, resources or crash.">
      <Notes
        notes={["Look into one frame with `gpuwhy capture`, or into a slow one with `gpuwhy record --capture-hitch`."]}
      />
    </Empty>
  );
}

function Shell({ names, info }: { names: string[]; info: Info }) {
  const file = useOpenFile(names, info);
  const [showsHelp, setShowsHelp] = useState(false);
  const view = viewOf(names);
  const name = names[shownFile()];
  useEffect(() => void (document.title = `${baseName(name)} – gpuwhy`), [name]);
  useKeys({
    ...Object.fromEntries(VIEWS.map((one, index) => [index + 1, () => go(toView(one))])),
    "?": () => setShowsHelp(true),
    t: switchTheme,
  });
  const switchFile = (index: number) => (location.hash = `view=${view.name}&file=${index}`);
  return (
    <FileContext.Provider value={file}>
      <header>
        <b class="brand">gpuwhy</b>
        <nav aria-label="Views">
          {VIEWS.map((one) => (
            <Link to={toView(one)} current={one === view} class={one.applies?.(file) === false ? "idle" : ""}>
              {one.title}
            </Link>
          ))}
        </nav>
        {names.length > 1 ? (
          <select aria-label="File" value={shownFile()} onChange={(event) => switchFile(+event.currentTarget.value)}>
            {names.map((one, index) => (
              <option value={index}>{`${"AB"[index]}: ${baseName(one)}`}</option>
            ))}
          </select>
        ) : (
          <span class="faint clipped" title={name}>
            {baseName(name)}
          </span>
        )}
        <button
          class="quiet"
          aria-label="Switch between light and dark"
          title="Light or dark (t)"
          onClick={switchTheme}
        >
          ◐
        </button>
        <button class="quiet" aria-label="Keys" title="Keys (?)" onClick={() => setShowsHelp(true)}>
          ?
        </button>
      </header>
      <Banners names={names} />
      <main>{file.isTiming && view.name !== "sql" ? <TimingCapture view={view} /> : <view.Body />}</main>
      {showsHelp && <Help onClose={() => setShowsHelp(false)} />}
    </FileContext.Provider>
  );
}

applyTheme();

export function App() {
  const files = useAsk<{ files: string[] }>("files", {}, { file: 0 });
  const info = useAsk<Info>("info", {});
  return (
    <Loaded from={files} doing="Opening">
      {({ files: names }) => (
        <Loaded from={info} doing="Reading the file">
          {(answer) => <Shell key={shownFile()} names={names} info={answer} />}
        </Loaded>
      )}
    </Loaded>
  );
}
