// The render graph: passes down the page in their order, and beside them a line from each to those that read it.

import { useState } from "preact/hooks";
import { useAsk } from "../ask";
import { Link } from "../parts/links";
import { Loaded } from "../parts/loaded";
import { hueOf } from "../parts/spans";
import { Pager } from "../parts/table";
import { Thumbnail } from "../parts/thumbnail";
import { toEvent, toObject } from "../place";
import { counted, isImage, parted, spaced } from "../words";

const ROW_HEIGHT = 76;
const LANE_WIDTH = 16;
const MOST_LANES = 16;
const MOST_RESOURCES_LISTED = 6;
const PAGE_ROWS = 300;
const WASTED = ["unread", "overwritten", "discarded"];

type Use = { resource: number; name: string; how: string; mip?: number; from?: number | null; fate?: string };
type Node = {
  id: number;
  type: string;
  name: string;
  first_event: number;
  last_event: number;
  commands: number;
  needed: string;
  reads: Use[];
  writes: Use[];
};
type Edge = { from: number; to: number };
type Answer = {
  passes: Node[];
  edges: Edge[];
  resources: { id: number; type: string; name: string; format?: string }[];
  total: number;
};

/** One line for each pass that is read, in the nearest lane that is free. Short lines come first, so few cross. */
function linesOf(edges: Edge[]) {
  const lines = [
    ...Map.groupBy(
      edges.filter((edge) => edge.from < edge.to),
      (edge) => edge.from,
    ),
  ].map(([from, own]) => {
    const readers = [...new Set(own.map((edge) => edge.to))];
    return { from, readers, end: Math.max(...readers), lane: 0 };
  });
  lines.sort((a, b) => a.end - a.from - (b.end - b.from));
  lines.forEach((line, index) => {
    const taken = new Set(
      lines
        .slice(0, index)
        .filter((one) => one.from < line.end && line.from < one.end)
        .map((one) => one.lane),
    );
    while (taken.has(line.lane) && line.lane < MOST_LANES - 1) ++line.lane;
  });
  return lines;
}

function Uses({ label, uses }: { label: string; uses: Use[] }) {
  // What another pass made matters more than what was there before the frame.
  const distinct = [...new Map(uses.map((use) => [use.resource, use])).values()].sort((a, b) => +!a.from - +!b.from);
  return (
    <div class="line uses">
      <small>{distinct.length > 0 && label}</small>
      {distinct.slice(0, MOST_RESOURCES_LISTED).map((use) => (
        <Link
          to={toObject(use.resource)}
          class={`chip ${WASTED.includes(use.fate!) ? "warning" : use.from || use.fate ? "info" : ""}`}
          title={parted(spaced(use.how), use.fate && spaced(use.fate))}
        >
          {use.name || use.resource}
          {WASTED.includes(use.fate!) && `, ${use.fate}`}
        </Link>
      ))}
      {distinct.length > MOST_RESOURCES_LISTED && <small>+{distinct.length - MOST_RESOURCES_LISTED}</small>}
    </div>
  );
}

function Passes({ passes, edges, resources }: Answer) {
  const [chosen, setChosen] = useState<number>();
  const lines = linesOf(edges);
  const width = (Math.max(0, ...lines.map((line) => line.lane)) + 2) * LANE_WIDTH;
  const yOf = (pass: number) => (pass - passes[0].id + 0.5) * ROW_HEIGHT;
  const isNear = (pass: number) =>
    edges.some(({ from, to }) => (from === chosen && to === pass) || (to === chosen && from === pass));
  const pictureOf = (pass: Node) => {
    const written = pass.writes.flatMap((use) =>
      resources.filter((one) => one.id === use.resource && isImage(one)).map((resource) => ({ ...use, resource })),
    );
    const [kept] = [...written.filter((use) => use.fate === "read" || use.fate === "kept"), ...written];
    return <Thumbnail event={pass.last_event} site={kept} format={kept?.resource.format} instead={pass.type} />;
  };
  return (
    <div class="graph" style={{ "--row": `${ROW_HEIGHT}px` }} onPointerLeave={() => setChosen(undefined)}>
      <svg width={width} height={passes.length * ROW_HEIGHT} role="img" aria-label="Which pass reads which">
        {lines.flatMap(({ from, readers, lane }) =>
          readers.map((to) => {
            const x = width - (lane + 1.5) * LANE_WIDTH;
            const [top, bottom] = [yOf(from) + 12, yOf(to) - 12];
            const path = `M${width} ${top}H${x + 8}q-8 0-8 8V${bottom - 8}q0 8 8 8H${width - 2}m-5-4l5 4l-5 4`;
            return (
              <path
                d={path}
                class={chosen === undefined ? "" : chosen === from || chosen === to ? "near" : "far"}
                style={{ "--hue": `${hueOf(`${from * 37}`)}` }}
              />
            );
          }),
        )}
      </svg>
      <ol aria-label="Passes of the graph">
        {passes.map((pass) => (
          <li
            class={pass.id === chosen || isNear(pass.id) ? "near" : ""}
            onPointerEnter={() => setChosen(pass.id)}
            onFocusIn={() => setChosen(pass.id)}
          >
            <Link class="tile" to={toEvent(pass.first_event)}>
              {pictureOf(pass)}
              <span class="clipped">
                <b class="clipped">{pass.name}</b>
                <small>{parted(pass.type, counted(pass.commands, "command"))}</small>
              </span>
            </Link>
            <div class="grow">
              <Uses label="reads" uses={pass.reads} />
              <Uses label="writes" uses={pass.writes} />
            </div>
            {pass.needed === "no" && <span class="chip warning">nothing needs it</span>}
          </li>
        ))}
      </ol>
    </div>
  );
}

export function Graph() {
  const [offset, setOffset] = useState(0);
  const asked = useAsk<Answer>("graph", { offset, limit: PAGE_ROWS });
  return (
    <div class="page">
      <Loaded from={asked} doing="Following the resources">
        {(answer) => (
          <>
            <Pager offset={offset} size={PAGE_ROWS} total={answer.total} onMove={setOffset} />
            {answer.passes.length > 0 ? <Passes {...answer} /> : <p class="note">The frame has no passes.</p>}
          </>
        )}
      </Loaded>
    </div>
  );
}
