// Two captures side by side: their pictures, the first event whose output differs, and their passes and times.

import { useState } from "preact/hooks";
import type { Image, Json, Point, Site, Texel } from "../answers";
import { useAsk } from "../ask";
import { useFile } from "../file";
import { Card, Toggle } from "../parts/controls";
import { Link, LinkedFile, ObjectLink } from "../parts/links";
import { Busy, Empty, Failure, Loaded, Notes, Prose } from "../parts/loaded";
import { type Camera, Picture } from "../parts/picture";
import { type Columns, Table } from "../parts/table";
import { usualLook } from "../parts/thumbnail";
import { Colour, Value } from "../parts/values";
import { adjust, partOf, pinOf, place, pointIn, toEvent, toSite } from "../place";
import { baseName, count, counted, duration, parted, siteText, spaced } from "../words";

const MOST_ROWS = 100;

type Where = { event: number; name: string; path: string };
type Both<T> = { a: T; b: T };
/** How many texels or words of a resource differ, and one of them. */
type Witness = Both<Site & { value: Json }> & Site & { count: number };
type Cause = (Both<Json> | Witness) & { kind: string; name: string; block?: string; line?: number; vertex?: number };
type Divergence = Both<Where | null> & {
  why: string;
  certainty: string;
  output: Partial<Witness> | null;
  causes: Cause[];
  other_differences: Cause[];
  missing: string[];
};
type Diff = {
  same: boolean;
  related: boolean;
  replayed: boolean;
  complete: boolean;
  pixels: { changed: number; width: number; height: number } | null;
  first_divergence: Divergence | null;
  added_passes: (Where & { draws: number })[];
  removed_passes: (Where & { draws: number })[];
  changed_passes: (Both<Where> & Record<"added" | "removed" | "changed", number>)[];
  timing: {
    timed_by: string;
    compared: number;
    changes: (Both<Where & { gpu_ms: number }> & { change_ms: number })[];
  } | null;
  notes: string[];
};

const SIDES = ["a", "b"] as const;

/** Where one file has the texel that differs. */
function siteIn(witness: Partial<Witness> | null, file: number): Site {
  const { pixel, offset, aspect, sample } = witness ?? {};
  return { pixel, offset, aspect, sample, ...witness?.[SIDES[file]] };
}

function SideLink({ file, where }: { file: number; where: Where | null }) {
  if (!where) return <span class="faint">not in {"AB"[file]}</span>;
  return (
    <Link to={{ ...toEvent(where.event), file, pin: null }}>
      {"AB"[file]}: {where.path || where.name} <span class="id">{where.event}</span>
    </Link>
  );
}

type Shared = {
  shared: ReturnType<typeof useState<Camera | undefined>>;
  pixel?: Point;
  onPick: (pixel: Point) => void;
};

function Side({ file, event, site, ...view }: Shared & { file: number; event?: number; site?: Site }) {
  const { names } = useFile();
  const [format, setFormat] = useState("");
  const part = { event, ...partOf(site ?? {}), edits: undefined };
  const image = useAsk<Image>(
    "image",
    { ...part, ...usualLook(format), opaque: true, picture: "png" },
    { file, keep: true },
  );
  if (image.answer && image.answer.format !== format) setFormat(image.answer.format);
  const { pixel } = view;
  const texel = useAsk<{ value: Texel }>("pixel", pixel && { ...part, at: pixel.join() }, { file }).answer;
  const title = `${"AB"[file]}: ${baseName(names[file])}`;
  return (
    <section class="card final">
      <div class="status">
        <b class="clipped">{title}</b>
        {site?.resource && <span class="faint clipped">{siteText({ ...site, pixel: undefined })}</span>}
      </div>
      <Picture label={title} picture={image.picture} {...view}>
        {image.error && <Failure from={image} />}
        {image.busy && <Busy from={image} doing="Replaying" />}
      </Picture>
      <div class="status">
        <span class="grow clipped">
          {texel ? (
            <Colour value={texel.value} grey={image.answer?.aspect !== "color"} />
          ) : (
            <span class="faint">Click a pixel for both values</span>
          )}
        </span>
        {pixel && (
          <Link
            to={{ ...toSite(event ?? null, { ...site, pixel }), file, pin: pinOf(event ?? null, { ...site, pixel }) }}
          >
            History
          </Link>
        )}
      </div>
    </section>
  );
}

function CauseValue({ cause, file }: { cause: Cause; file: number }) {
  const witness = "count" in cause ? cause[SIDES[file]] : undefined;
  return (
    <LinkedFile.Provider value={file}>
      {witness?.resource ? (
        <span class="line">
          <ObjectLink object={witness.resource} />
          <Colour value={witness.value} />
        </span>
      ) : (
        <Value value={cause[SIDES[file]] as Json} />
      )}
    </LinkedFile.Provider>
  );
}

const extentOf = ({ count, pixel, offset }: Partial<Witness>) =>
  pixel
    ? `${counted(count!, "texel")}, such as ${pixel.join(", ")}`
    : `${counted(count!, "word")}, such as at byte ${offset}`;

function FirstDifference({ found }: { found: Divergence }) {
  const columns: Columns<Cause> = {
    what: (cause) => <span class="chip">{spaced(cause.kind)}</span>,
    name: (cause) =>
      parted(
        cause.name,
        cause.block,
        cause.line && `line ${cause.line}`,
        cause.vertex != null && `vertex ${cause.vertex}`,
        "count" in cause && extentOf(cause),
      ),
    A: (cause) => <CauseValue cause={cause} file={0} />,
    B: (cause) => <CauseValue cause={cause} file={1} />,
  };
  return (
    <Card title="The first difference" class="causes" aside={<span class="chip">{found.certainty}</span>}>
      <p class="verdict-text">
        <Prose text={found.why} />.
      </p>
      <div class="line wraps">
        <SideLink file={0} where={found.a} />
        <SideLink file={1} where={found.b} />
        {found.output?.count && <small>Its output differs in {extentOf(found.output)}</small>}
      </div>
      {found.a && found.b && <Table rows={found.causes} columns={columns} />}
      {found.other_differences.length > 0 && (
        <details>
          <summary>These differ too, but were not read there</summary>
          <Table rows={found.other_differences} columns={columns} />
        </details>
      )}
      <Notes notes={found.missing.map((what) => `Not compared: ${what}`)} />
    </Card>
  );
}

function Changes({ diff }: { diff: Diff }) {
  const passes = [
    ...diff.removed_passes.map((pass) => ({ how: "removed", a: pass, b: null, what: counted(pass.draws, "draw") })),
    ...diff.added_passes.map((pass) => ({ how: "added", a: null, b: pass, what: counted(pass.draws, "draw") })),
    ...diff.changed_passes.map((pass) => ({
      ...pass,
      how: "changed",
      what: parted(
        ...(["added", "removed", "changed"] as const).map(
          (how) => pass[how] > 0 && `${counted(pass[how], "draw")} ${how}`,
        ),
      ),
    })),
  ];
  const rest = (length: number) =>
    length > MOST_ROWS && <Notes notes={[`\`gpuwhy diff --json\` lists all ${count(length)}.`]} />;
  const times = diff.timing?.changes ?? [];
  return (
    <div class="halves">
      <Card title="Passes">
        {passes.length === 0 && <p class="note passed">Both have the same passes and draws.</p>}
        <Table
          rows={passes.slice(0, MOST_ROWS)}
          columns={{
            change: (pass) => <span class="chip info">{pass.how}</span>,
            "in A": (pass) => <SideLink file={0} where={pass.a} />,
            "in B": (pass) => <SideLink file={1} where={pass.b} />,
            "": (pass) => pass.what,
          }}
        />
        {rest(passes.length)}
      </Card>
      {diff.timing && (
        <Card title="Times" aside={<small>timed by {diff.timing.timed_by}</small>}>
          {diff.timing.compared === 0 ? (
            <p class="note">No pass has a time in both.</p>
          ) : (
            times.length === 0 && <p class="note passed">No pass's time differs by more than its noise.</p>
          )}
          <Table
            rows={times.slice(0, MOST_ROWS)}
            columns={{
              pass: (one) => <SideLink file={1} where={one.b} />,
              A: (one) => duration(one.a.gpu_ms),
              B: (one) => duration(one.b.gpu_ms),
              change: ({ change_ms: by }) => (
                <span class={by > 0 ? "bad" : "good"}>
                  {by > 0 ? "+" : "−"}
                  {duration(Math.abs(by))}
                </span>
              ),
            }}
          />
          {rest(times.length)}
        </Card>
      )}
    </div>
  );
}

function SideBySide() {
  const { canReplay } = useFile();
  const [flags, setFlags] = useState({ anyway: false, timing: !canReplay });
  const asked = useAsk<Diff>(
    "diff",
    { ...flags, no_timing: !flags.timing, picture: canReplay ? "png" : undefined },
    { file: 0, keep: true, delayMs: 100 },
  );
  const shared = useState<Camera | undefined>(undefined);
  const view: Shared = { shared, pixel: pointIn(place.pixel), onPick: (pixel) => adjust({ pixel: pixel.join() }) };
  const { first_divergence: found, pixels } = asked.answer ?? {};
  const first = found?.a && found.b && found.output?.pixel ? [found.a.event, found.b.event] : undefined;
  const events = place.tab === "first" ? first : undefined;
  return (
    <div class="page wide">
      {canReplay && (
        <>
          <div class="line">
            <span class="joined">
              <Toggle on={!events} onChange={() => adjust({ tab: null })}>
                The final pictures
              </Toggle>
              {first && (
                <Toggle on={!!events} onChange={() => adjust({ tab: "first", pixel: found!.output!.pixel!.join() })}>
                  At the first difference
                </Toggle>
              )}
            </span>
            <span class="grow" />
            <Toggle on={flags.timing} onChange={(timing) => setFlags({ ...flags, timing })}>
              Compare times
            </Toggle>
          </div>
          <div class="sides">
            {[0, 1].map((file) => (
              <Side file={file} event={events?.[file]} site={events && siteIn(found!.output, file)} {...view} />
            ))}
            {!events && !!pixels?.changed && (
              <section class="card final">
                <div class="status">
                  <b>What changed</b>
                </div>
                <Picture label="What changed" picture={asked.picture} {...view} />
                <div class="status">
                  {count(pixels.changed)} of {counted(pixels.width * pixels.height, "pixel")}
                </div>
              </section>
            )}
          </div>
        </>
      )}
      {asked.busy && asked.answer && <Busy from={asked} doing="Comparing" />}
      <Loaded from={asked} doing="Comparing">
        {(diff) => (
          <>
            {diff.same && (
              <p class={diff.complete ? "note passed" : "note"}>
                Nothing that {diff.complete ? "counts" : "could be compared"} differs.
              </p>
            )}
            {!diff.related && !flags.anyway ? (
              <Empty title="These captures seem unrelated, as they share too few shaders, markers and draws.">
                <button onClick={() => setFlags({ ...flags, anyway: true })}>Compare them anyway</button>
              </Empty>
            ) : (
              <>
                {found && <FirstDifference found={found} />}
                <Changes diff={diff} />
                <Notes notes={diff.notes} />
              </>
            )}
          </>
        )}
      </Loaded>
    </div>
  );
}

export function Compare() {
  if (useFile().names.length > 1) return <SideBySide />;
  return (
    <Empty title="Only one file is open.">
      <Notes notes={["Run `gpuwhy view A B` to see two side by side."]} />
    </Empty>
  );
}
