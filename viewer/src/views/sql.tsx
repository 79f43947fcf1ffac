import { useState } from "preact/hooks";
import type { Values } from "../answers";
import { useAsk } from "../ask";
import { useFile } from "../file";
import { Card } from "../parts/controls";
import { Link } from "../parts/links";
import { Loaded } from "../parts/loaded";
import { Pager, Table } from "../parts/table";
import { go, place, toEvent, toObject } from "../place";
import { counted } from "../words";

const PAGE_ROWS = 200;
const EXAMPLES = {
  "Busiest passes": "SELECT name, first_event, draws, width, height FROM passes ORDER BY draws DESC",
  "Largest draws":
    "SELECT event, name, json ->> 'indexCount' AS indices\nFROM arguments WHERE name LIKE '%DrawIndexed' ORDER BY indices DESC",
  "Largest images":
    "SELECT id AS object, name, properties ->> 'format' AS format,\n" +
    "  (properties ->> 'width') * (properties ->> 'height') AS texels\n" +
    "FROM objects WHERE type IN ('image', 'texture') ORDER BY texels DESC",
  "Calls by name": "SELECT name, count(*) AS calls FROM events GROUP BY name ORDER BY calls DESC",
};
const TABLES = {
  events: "id, kind, name, parent, path, last, queue, submit, global_id, gpu_ms",
  arguments: "event, name, json",
  passes: "id, type, name, path, first_event, last_event, last_draw, draws, width, height, gpu_ms",
  frames: "frame, first_event, last_event, draws, dispatches, image",
  objects: "id, type, name, created, destroyed, properties",
  descriptions: "object, type, json",
  links: "object, needs",
  uses: "event, resource, via, how, access, certainty, set_number, binding",
  counters: "event, name, value, unit",
};

const TIMING_EXAMPLES = {
  "Slowest frames": "SELECT frame, frame_ms, cpu_ms, gpu_ms FROM frames ORDER BY frame_ms DESC",
  "Slowest calls": "SELECT frame, name, detail, cpu_ms FROM calls ORDER BY cpu_ms DESC",
};
const TIMING_TABLES = {
  frames: "id, device, frame, presented, disturbed, start_ms, frame_ms, cpu_ms, submit_ms, gpu_ms, allocated_bytes",
  spans: "frame_id, frame, id, parent, queue, type, name, path, detail, start_ms, gpu_ms, draws, dispatches, bytes",
  calls: "frame_id, frame, type, name, detail, thread, start_ms, cpu_ms, bytes",
  leaks: "device, type, name, holds, count, bytes, first_frame",
};

/** A number is a link where its column's name says what it stands for. */
function cell(column: string, { [column]: value }: Values, isTiming: boolean) {
  if (value === null) return <span class="faint">null</span>;
  if (typeof value !== "number") return `${value}`;
  if (isTiming) return column === "frame" ? <Link to={{ view: "overview", frame: value }}>{value}</Link> : value;
  if (/^(event|parent|last_draw|\w+_event)$/.test(column)) return <Link to={toEvent(value)}>{value}</Link>;
  return /^(object|resource|via|needs|image)$/.test(column) ? <Link to={toObject(value)}>{value}</Link> : value;
}

export function Sql() {
  const { isTiming } = useFile();
  const { query } = place;
  const [typed, setTyped] = useState({ query, text: query ?? "", offset: 0 });
  const { text, offset } = typed.query === query ? typed : { text: query ?? "", offset: 0 };
  const asked = useAsk<{ columns: string[]; rows: Values[]; total: number }>(
    "sql",
    !!query && { query, offset, limit: PAGE_ROWS },
  );
  const run = () => go({ query: text });
  return (
    <div class="page wide">
      <Card title="Ask with SQL" aside={<small>one SELECT, in SQLite's dialect</small>}>
        <textarea
          class="query"
          aria-label="Query"
          spellcheck={false}
          placeholder="SELECT …"
          value={text}
          onInput={(event) => setTyped({ query, offset, text: event.currentTarget.value })}
          onKeyDown={(event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && run()}
        />
        <div class="line wraps">
          <button class="primary" onClick={run}>
            Run <kbd>Ctrl+Enter</kbd>
          </button>
          {Object.entries(isTiming ? TIMING_EXAMPLES : EXAMPLES).map(([title, example]) => (
            <Link class="button" to={{ query: example }}>
              {title}
            </Link>
          ))}
        </div>
        <details open={!query}>
          <summary>The tables</summary>
          <Table
            rows={Object.entries(isTiming ? TIMING_TABLES : TABLES)}
            columns={{ table: ([name]) => <code>{name}</code>, columns: ([, names]) => names }}
          />
        </details>
      </Card>
      <Loaded from={asked} doing="Running the query">
        {({ columns, rows, total }) => (
          <Card
            title={counted(total, "row")}
            aside={
              <Pager
                offset={offset}
                size={PAGE_ROWS}
                total={total}
                onMove={(one) => setTyped({ query, text, offset: one })}
              />
            }
          >
            <Table
              rows={rows}
              columns={Object.fromEntries(columns.map((name) => [name, (row: Values) => cell(name, row, isTiming)]))}
            />
          </Card>
        )}
      </Loaded>
    </div>
  );
}
