// The events, of which only the rows on screen and their neighbours are ever fetched.

import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Location, Row, Values } from "../answers";
import { ask, useAsk } from "../ask";
import { useFile } from "../file";
import { pressKey, useKeys } from "../keys";
import { Toggle, useSize } from "../parts/controls";
import { Busy, Empty, Failure } from "../parts/loaded";
import { adjust, go, numberIn, place, steppedTo } from "../place";
import { count, counted, duration } from "../words";

const ROW_HEIGHT = 24;
const PAGE_ROWS = 100;
// Browsers cut off taller elements. A longer list scrolls in proportion.
const TALLEST = 8_000_000;
const MOST_EVENTS_SHOWN_OPEN = 400;

type RowChoice = {
  search: string;
  flat: boolean;
  slowest_first: boolean;
  every_call: boolean;
  open: boolean;
  toggled: number[];
};
type Folds = Pick<RowChoice, "search" | "open" | "toggled">;

/** The draw that an arrow key last reached, and the way it went. Its picture need not wait to hear that it is no group. */
export let lastStep: { event: number; way: "previous" | "next" } | undefined;

export function useRowChoice() {
  const { info } = useFile();
  const search = place.search ?? "";
  const usual: Folds = { search, open: search !== "" || info.counts.events <= MOST_EVENTS_SHOWN_OPEN, toggled: [] };
  const [folds, setFolds] = useState(usual);
  const [everyCall, setEveryCall] = useState(false);
  const choice: RowChoice = {
    ...(folds.search === search ? folds : usual),
    flat: !!place.flat,
    slowest_first: place.flat === "slowest",
    every_call: everyCall,
  };
  return { choice, setFolds, setEveryCall };
}

/** What tells one draw from the next, such as its count of indices. */
function useSizes(rows: Row[] = []) {
  const { canReplay } = useFile();
  const ids = rows.filter((row) => row.kind === "draw" || row.kind === "dispatch").map((row) => row.id);
  const query = `SELECT event, json FROM arguments WHERE event IN (${ids})`;
  const asked = useAsk<{ rows: { event: number; json: string }[] }>("sql", canReplay && ids.length > 0 && { query }, {
    keep: true,
    delayMs: 150,
  });
  const sizeOf = (json: string) => {
    const call: Values = JSON.parse(json) ?? {};
    const groups = ["X", "Y", "Z"].map((axis) => call[`groupCount${axis}`] ?? call[`workgroupCount${axis}`]);
    const sizes = [call.indexCount ?? call.vertexCount, call.instanceCount !== 1 && call.instanceCount, ...groups];
    return sizes
      .filter((size) => typeof size === "number")
      .map(count)
      .join(" × ");
  };
  return useMemo(() => new Map(asked.answer?.rows.map((row) => [row.event, sizeOf(row.json)])), [asked.answer]);
}

let stepping = Promise.resolve();

type Props = ReturnType<typeof useRowChoice> & { event?: number; here?: Location };

export function EventTree({ choice, setFolds, setEveryCall, event, here }: Props) {
  const { times, measure, canReplay, info } = useFile();
  const [box, { height }] = useSize<HTMLDivElement>();
  const searchBox = useRef<HTMLInputElement>(null);
  const [scrolled, setScrolled] = useState(0);
  const total = useRef(0);
  const whole = total.current * ROW_HEIGHT;
  const stretch = whole > TALLEST ? (whole - height) / (TALLEST - height) : 1;
  const top = Math.max(Math.min(scrolled * stretch, whole - height), 0);
  const first = Math.floor(top / ROW_HEIGHT);
  const onScreen = Math.ceil(height / ROW_HEIGHT) + 1;

  const offset = Math.max(Math.floor(first / PAGE_ROWS) - 1, 0) * PAGE_ROWS;
  // `timed` only tells rows with times from those that were kept without.
  const args = { ...choice, offset, limit: 4 * PAGE_ROWS, timed: times.answer?.frame_ms };
  const page = useAsk<{ rows: Row[]; total: number }>("rows", args, { keep: true });
  total.current = page.answer?.total ?? 0;
  const rowAt = (index: number) => page.answer?.rows[index - Number(page.args?.offset)];
  const sizes = useSizes(page.answer?.rows);

  const isOpen = (id: number) => choice.open !== choice.toggled.includes(id);
  const toggle = (...ids: number[]) => {
    const toggled = [
      ...choice.toggled.filter((id) => !ids.includes(id)),
      ...ids.filter((id) => !choice.toggled.includes(id)),
    ];
    setFolds({ ...choice, toggled });
  };

  // A large frame starts folded. Where that would show a single group, it is opened, and so on down.
  const isUnfolding = useRef(info.counts.events > MOST_EVENTS_SHOWN_OPEN && event === undefined);
  useLayoutEffect(() => {
    if (!isUnfolding.current || page.busy || !page.answer) return;
    const closed = page.answer.rows.filter((row) => row.open === false);
    isUnfolding.current = closed.length === 1 && page.answer.total < onScreen;
    if (isUnfolding.current) toggle(closed[0].id);
  });

  // Once for each selection and list, so that the user can still close its group or scroll away.
  const revealed = useRef("");
  const selection = [event, choice.search, place.flat, choice.every_call].join();
  useLayoutEffect(() => {
    if (!here || revealed.current === selection) return;
    const closed = choice.flat ? [] : here.parents.filter((id) => !isOpen(id));
    if (closed.length > 0) return toggle(...closed);
    if (page.busy || height === 0) return;
    revealed.current = selection;
    if (here.row === null) return void (choice.search && box.current!.scrollTo(0, 0));
    const y = here.row * ROW_HEIGHT;
    const nearest = Math.max(Math.min(top, y - 2 * ROW_HEIGHT), y + 3 * ROW_HEIGHT - height);
    const fullHeight = total.current * ROW_HEIGHT;
    const wanted = Math.abs(nearest - top) > height ? y - height / 2 : nearest;
    box.current!.scrollTop = fullHeight > TALLEST ? (wanted * (TALLEST - height)) / (fullHeight - height) : wanted;
  });

  const step = (way: "previous" | "next", by: "work" | "row") => () => {
    const take = async () => {
      const from = numberIn(place.event) ?? (way === "next" ? -1 : Number.MAX_SAFE_INTEGER);
      const to = (await ask<Location>("locate", { ...choice, event: from })).answer[way][by];
      if (to === null) return;
      lastStep = by === "work" ? { event: to, way } : undefined;
      adjust(steppedTo(to));
    };
    // The list shows the same failure.
    stepping = stepping.then(take).catch(() => {});
  };
  const steps = { ArrowUp: step("previous", "work"), ArrowDown: step("next", "work") };
  useKeys({
    ...steps,
    "Shift+ArrowUp": step("previous", "row"),
    "Shift+ArrowDown": step("next", "row"),
    End: () => go(steppedTo(null)),
    "/": () => searchBox.current!.select(),
  });
  const selected = page.answer?.rows.find((row) => row.id === event);
  const foldKeys = {
    ArrowLeft: () =>
      selected?.open ? toggle(selected.id) : here?.parents.length && adjust(steppedTo(here.parents[0])),
    ArrowRight: () => (selected?.open === false ? toggle(selected.id) : step("next", "row")()),
  };

  const frameMs = times.answer?.frame_ms;
  const drawRow = (index: number) => {
    const row = rowAt(index);
    const style = {
      top: `${scrolled + index * ROW_HEIGHT - top}px`,
      "--depth": `${choice.flat ? 0 : Math.min(row?.depth ?? 0, 16)}`,
    };
    if (!row) return <div key={index} class="row blank" style={style} />;
    const isGroup = row.open !== undefined;
    return (
      <div
        key={index}
        id={`event-${row.id}`}
        class={`row ${row.kind}`}
        role="treeitem"
        aria-level={choice.flat ? 1 : row.depth + 1}
        aria-expanded={row.open}
        aria-selected={row.id === event}
        title={`${row.name} (${row.kind}, event ${row.id})`}
        style={style}
        onClick={() => (row.open === false && toggle(row.id), go(steppedTo(row.id)))}
      >
        <span class="twist" onClick={(click) => isGroup && (click.stopPropagation(), toggle(row.id))} />
        <span class="clipped grow">
          {row.within && <span class="faint">{row.within} / </span>}
          {row.name} <small>{isGroup ? !row.open && row.work! > 1 && count(row.work!) : sizes.get(row.id)}</small>
        </span>
        {row.gpu_ms !== undefined && (
          <span class="time" style={{ "--share": `${Math.min(row.gpu_ms / (frameMs || Infinity), 1)}` }}>
            {duration(row.gpu_ms)}
          </span>
        )}
        <span class="id">{row.id}</span>
      </div>
    );
  };
  return (
    <aside class="events">
      <input
        ref={searchBox}
        type="search"
        aria-label="Search the events"
        placeholder="Search markers, calls and ids  ( / )"
        value={choice.search}
        onInput={(input) => (box.current!.scrollTo(0, 0), adjust({ search: input.currentTarget.value }))}
        onKeyDown={(key) => pressKey({ ...steps, Enter: () => (box.current!.focus(), steps.ArrowDown()) }, key)}
      />
      <div class="line">
        <span class="joined" role="group" aria-label="Order">
          <Toggle on={!choice.flat} onChange={() => adjust({ flat: null })}>
            Tree
          </Toggle>
          <Toggle on={place.flat === "1"} onChange={() => adjust({ flat: 1 })}>
            Flat
          </Toggle>
          {times.answer && (
            <Toggle on={choice.slowest_first} onChange={() => adjust({ flat: "slowest" })}>
              Slowest
            </Toggle>
          )}
        </span>
        <Toggle on={choice.every_call} title="Also state, barriers and submits" onChange={setEveryCall}>
          All calls
        </Toggle>
        <span class="grow" />
        {!choice.flat && (
          <button class="quiet" onClick={() => setFolds({ ...choice, open: !choice.open, toggled: [] })}>
            {choice.open ? "Fold" : "Unfold"}
          </button>
        )}
      </div>
      <div
        class="rows"
        ref={box}
        role="tree"
        aria-label="Events"
        aria-activedescendant={selected && `event-${selected.id}`}
        tabIndex={0}
        onScroll={(scroll) => setScrolled(scroll.currentTarget.scrollTop)}
        onKeyDown={(key) => pressKey(foldKeys, key)}
      >
        {page.error && <Failure from={page} />}
        {page.busy && !page.answer && <Busy from={page} doing="Listing the events" />}
        {page.answer?.total === 0 && <Empty title="No event matches." />}
        <div style={{ height: `${Math.min(total.current * ROW_HEIGHT, TALLEST)}px` }}>
          {Array.from({ length: Math.max(Math.min(onScreen, total.current - first), 0) }, (_, index) =>
            drawRow(first + index),
          )}
        </div>
      </div>
      <div class="status">
        <span class="faint grow clipped">{counted(total.current, "row")} · ↑ ↓ step through draws</span>
        {times.busy && <Busy from={{ ...times, progress: "" }} doing="Timing" />}
        {!times.busy && !times.answer && canReplay && (
          <button title={times.error?.message} onClick={measure}>
            {times.error ? "Retry timing" : "Time them"}
          </button>
        )}
      </div>
    </aside>
  );
}
