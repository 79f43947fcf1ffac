// Every object, with its contents and its links in both directions.

import { useState } from "preact/hooks";
import type { GpuObject, Json, Reference, Shader } from "../answers";
import { useAsk } from "../ask";
import { useFile } from "../file";
import { useKeys } from "../keys";
import { BufferTable } from "../parts/buffer";
import { Code } from "../parts/code";
import { Card, Choice, Field } from "../parts/controls";
import { EventLink, Link, ObjectLink } from "../parts/links";
import { Empty, Failure, Loaded } from "../parts/loaded";
import { type Columns, Pager, Table } from "../parts/table";
import { Texture } from "../parts/texture";
import { Members, Value } from "../parts/values";
import { adjust, numberIn, place, toEvent, toObject } from "../place";
import { byteSize, count, formatName, isImage, objectName, parted, spaced } from "../words";

const PAGE_ROWS = 100;
const USES_IN_A_PAGE = 20;
const MOST_LINKS = 200;

function brief({ type, properties: { width, height, format, size } }: GpuObject) {
  return parted(
    spaced(type),
    width && `${width}×${height}`,
    format && formatName(`${format}`),
    typeof size === "number" && byteSize(size),
  );
}

function ObjectList() {
  const [{ search, type, offset }, setFilter] = useState({ search: "", type: "", offset: 0 });
  const types = useAsk<{ rows: { type: string; n: number }[] }>("sql", {
    query: "SELECT type, count(*) AS n FROM objects GROUP BY type",
  });
  const letters = [...search].map((letter) =>
    /[a-z]/i.test(letter)
      ? `[${letter.toLowerCase()}${letter.toUpperCase()}]`
      : /[*?[]/.test(letter)
        ? `[${letter}]`
        : letter,
  );
  const args = {
    type: type || undefined,
    name: search ? `*${letters.join("")}*` : undefined,
    offset,
    limit: PAGE_ROWS,
  };
  const asked = useAsk<{ objects: GpuObject[]; total: number }>("objects", args, { keep: true });
  const step = (by: number) => () => {
    const list = asked.answer?.objects ?? [];
    const next = list[list.findIndex((one) => `${one.id}` === place.object) + by];
    if (!next) return;
    adjust(toObject(next.id));
    document.querySelectorAll(".list a")[list.indexOf(next)].scrollIntoView({ block: "nearest" });
  };
  useKeys({ ArrowDown: step(1), ArrowUp: step(-1) });
  const choices = [
    ["", "Every type"],
    ...(types.answer?.rows.map((row) => [row.type, `${spaced(row.type)} (${count(row.n)})`]) ?? []),
  ];
  return (
    <aside class="events">
      <input
        type="search"
        aria-label="Search the objects"
        placeholder="Search names"
        value={search}
        onInput={(event) => setFilter({ type, offset: 0, search: event.currentTarget.value })}
      />
      <div class="line">
        <Choice
          label="Type of object"
          value={type}
          choices={choices}
          onChange={(one) => setFilter({ search, type: one, offset: 0 })}
        />
      </div>
      <nav class="list" aria-label="Objects">
        {asked.answer?.objects.map((object) => (
          <Link to={toObject(object.id)} current={`${object.id}` === place.object}>
            <span class="line spread">
              <span class="clipped">{objectName(object)}</span>
              <span class="id">{object.id}</span>
            </span>
            <small class="clipped">{brief(object)}</small>
          </Link>
        ))}
        {asked.answer?.total === 0 && <Empty title="No object matches." />}
        {asked.error && <Failure from={asked} />}
      </nav>
      <Pager
        offset={offset}
        size={PAGE_ROWS}
        total={asked.answer?.total ?? 0}
        onMove={(one) => setFilter({ search, type, offset: one })}
      />
    </aside>
  );
}

function Links({ title, objects }: { title: string; objects: Reference[] }) {
  if (objects.length === 0) return null;
  return (
    <Card title={title}>
      <div class="line wraps">
        {objects.slice(0, MOST_LINKS).map((object) => (
          <span>
            <ObjectLink object={object} /> {object.name && <small>{spaced(object.type)}</small>}
          </span>
        ))}
        {objects.length > MOST_LINKS && (
          <small>and {count(objects.length - MOST_LINKS)} more, in SQL's table of links</small>
        )}
      </div>
    </Card>
  );
}

function Uses({ object }: { object: GpuObject }) {
  type Use = { event: number; name: string; path: string; how: string; access: string; certainty: string };
  const [offset, setOffset] = useState(0);
  const asked = useAsk<{ uses: Use[]; total: number }>(
    "usage",
    { id: object.id, offset, limit: USES_IN_A_PAGE },
    { keep: true, delayMs: 100 },
  );
  const columns: Columns<Use> = {
    event: (use) => (
      <Link to={{ ...toEvent(use.event), ...(isImage(object) && { resource: object.id }) }}>
        {use.path || "event"} <span class="id">{use.event}</span>
      </Link>
    ),
    call: (use) => use.name,
    as: (use) => parted(spaced(use.how), use.certainty === "possible" && "possibly"),
    access: (use) =>
      use.access !== "none" && <span class={use.access === "read" ? "chip" : "chip info"}>{spaced(use.access)}</span>,
  };
  return (
    <Card
      title="Events that use it"
      aside={<Pager offset={offset} size={USES_IN_A_PAGE} total={asked.answer?.total ?? 0} onMove={setOffset} />}
    >
      <Loaded from={asked} doing="Reading the events">
        {({ uses }) =>
          uses.length > 0 ? (
            <Table rows={uses} columns={columns} />
          ) : (
            <p class="note">No event of the capture uses it.</p>
          )
        }
      </Loaded>
    </Card>
  );
}

function Contents({ object }: { object: GpuObject }) {
  const event = numberIn(place.event);
  const isShader = /^shader|pipeline$/.test(object.type);
  const shaders = useAsk<{ shaders: Shader[] }>("shader", isShader && { id: object.id }).answer?.shaders ?? [];
  if (isShader)
    return (
      <>
        {shaders.map((shader) => (
          <Card title={`${spaced(shader.stage)} shader`} class="listing">
            <Code text={shader.sources[0]?.text || (shader.disassembly ?? "")} />
          </Card>
        ))}
      </>
    );
  if (!isImage(object) && object.type !== "buffer") return null;
  const when = (
    <span class="line">
      <small>after event</small>
      <Field
        label="The event after which it is read"
        placeholder="the last"
        value={place.event ?? ""}
        onChange={(text) => adjust({ event: numberIn(text) })}
      />
    </span>
  );
  return (
    <Card title="Contents" class={object.type === "buffer" ? "buffer" : ""} aside={when}>
      {isImage(object) ? (
        <Texture event={event} resource={object.id} />
      ) : (
        <BufferTable event={event} resource={object.id} />
      )}
    </Card>
  );
}

export function Objects() {
  const { canReplay } = useFile();
  type Answer = GpuObject & { description: Json; uses: Reference[]; used_by: Reference[] };
  const asked = useAsk<Answer>("object", (place.object !== undefined || !canReplay) && { id: place.object ?? 1 });
  if (!canReplay) return <div class="page">{asked.error && <Failure from={asked} />}</div>;
  return (
    <div class="frame">
      <ObjectList />
      <div class="stage">
        <div class="scrolls">
          {place.object === undefined && (
            <Empty title="Choose an object to see its contents, its links and the events that use it." />
          )}
          <Loaded key={place.object} from={asked} doing="Reading the object">
            {(object) => (
              <>
                <div class="line wraps">
                  <h1>{objectName(object)}</h1>
                  <span class="faint grow">{brief(object)}</span>
                  {!!object.created && <EventLink event={object.created} path="created at" tab="call" />}
                  {!!object.destroyed && <EventLink event={object.destroyed} path="destroyed at" tab="call" />}
                  {object.destroyed === 0 && <span class="chip warning">destroyed before the capture</span>}
                </div>
                <Contents object={object} />
                <div class="halves">
                  <div>
                    <Uses object={object} />
                    <Links title="Made from" objects={object.uses} />
                    <Links title="Used by" objects={object.used_by} />
                  </div>
                  <Card title="How it was created">
                    {object.description === null ? (
                      <Members values={object.properties} />
                    ) : (
                      <Value value={object.description} />
                    )}
                  </Card>
                </div>
              </>
            )}
          </Loaded>
        </div>
      </div>
    </div>
  );
}
