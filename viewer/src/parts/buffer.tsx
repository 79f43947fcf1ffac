// A buffer at an event, as tables: by the types of a shader that binds it, or as plain numbers.

import { useState } from "preact/hooks";
import type { Json, State, Values } from "../answers";
import { useAsk } from "../ask";
import { Choice } from "./controls";
import { EventLink } from "./links";
import { Loaded } from "./loaded";
import { columnsOf, Pager, Table } from "./table";
import { Members, Value } from "./values";

const PAGE_ROWS = 64;
const MOST_COLUMNS = 16;
const TYPES = ["f32", "u32", "i32", "f16", "u16", "i16", "u8", "i8", "f64", "u64", "i64"];

type Block = {
  name: string;
  offset: number;
  values: Values;
  array: { name: string; first: number; total: number } | null;
};
type Contents = { values: Json[]; total: number; typed_by?: { event: number; path: string } | null; blocks?: Block[] };
type Where = { resource: number; event?: number };

function TypedBlock({ block, onMove }: { block: Block; onMove: (first: number) => void }) {
  const { array } = block;
  const { [array?.name ?? ""]: items, ...fixed } = block.values;
  const rows = (Array.isArray(items) ? items : []).map((item) =>
    item && typeof item === "object" && !Array.isArray(item) ? item : { value: item },
  );
  return (
    <>
      <h3>
        {block.name} <span class="faint">at byte {block.offset}</span>
      </h3>
      <Members values={fixed} />
      {array && <Pager offset={array.first} size={PAGE_ROWS} total={array.total} onMove={onMove} />}
      {array && (
        <Table
          rows={rows}
          columns={{
            [`${array.name}[]`]: (_, index) => <span class="id">{array.first + index}</span>,
            ...columnsOf(Object.keys(rows[0] ?? {}), (row: Values) => row),
          }}
        />
      )}
    </>
  );
}

function Numbers({ where, type, width }: { where: Where; type: string; width: number }) {
  const [first, setFirst] = useState(0);
  const asked = useAsk<Contents>(
    "buffer",
    { ...where, as: type, offset: first * width, count: PAGE_ROWS * width },
    { keep: true },
  );
  const offset = Number(asked.args?.offset);
  const bytes = +type.slice(1) / 8;
  return (
    <Loaded from={asked} doing="Reading the buffer">
      {({ values, total }) => (
        <>
          <Pager offset={first} size={PAGE_ROWS} total={Math.ceil(total / width)} onMove={setFirst} />
          <Table
            rows={Array.from({ length: Math.ceil(values.length / width) }, (_, row) => row * width)}
            columns={{
              byte: (start) => <span class="id">{(offset + start) * bytes}</span>,
              ...Object.fromEntries(
                Array.from({ length: width }, (_, column) => [
                  `+${column * bytes}`,
                  (start: number) => start + column < values.length && <Value value={values[start + column]} />,
                ]),
              ),
            }}
          />
        </>
      )}
    </Loaded>
  );
}

/** How to show a buffer that no shader gives types to: as the first draw that takes indices or vertices from it does. */
function useUsualLayout(resource: number) {
  const reads = { id: resource, access: "read", limit: 1 };
  const use = useAsk<{ uses: { event: number; how: string }[] }>("usage", reads).answer?.uses[0];
  const state = useAsk<State>("state", use && /index|vertex/.test(use.how) && { event: use.event, no_replay: true });
  const isOurs = (bound?: Values | null) => (bound?.resource as Values | undefined)?.id === resource;
  const { index_buffer: indices, vertex_buffers: vertices } = state.answer ?? {};
  if (isOurs(indices)) return { type: `u${`${indices!.type}`.match(/\d+/)?.[0] ?? 32}`, width: 3 };
  const floats = Number(vertices?.find(isOurs)?.stride) / 4;
  return { type: "f32", width: Number.isInteger(floats) && floats > 0 && floats <= MOST_COLUMNS ? floats : 4 };
}

export function BufferTable(where: Where) {
  const usual = useUsualLayout(where.resource);
  const [chosen, setType] = useState("");
  const [chosenWidth, setWidth] = useState<number>();
  const width = chosenWidth ?? usual.width;
  const [first, setFirst] = useState<number>();
  const typed = useAsk<Contents>(
    "buffer",
    { ...where, limit: 0, ...(first !== undefined && { first_element: first, elements: PAGE_ROWS }) },
    { keep: true },
  );
  const blocks = typed.answer?.blocks ?? [];
  if (first === undefined && blocks.some((block) => block.array)) setFirst(0);
  const type = chosen || (blocks.length > 0 ? "" : usual.type);
  const types = [...(blocks.length > 0 ? [["", "The shader's types"]] : []), ...TYPES.map((one) => [one])];
  const widths = Array.from({ length: MOST_COLUMNS }, (_, less) => [`${less + 1}`, `${less + 1} in a row`]);
  return (
    <Loaded from={typed} doing="Reading the buffer">
      {({ typed_by }) => (
        <>
          <div class="line">
            <Choice label="Type of the values" value={type} choices={types} onChange={setType} />
            {type && <Choice label="Columns" value={`${width}`} choices={widths} onChange={(one) => setWidth(+one)} />}
            {!type && typed_by && (
              <span class="faint">
                as bound by <EventLink event={typed_by.event} path={typed_by.path} tab="state" />
              </span>
            )}
          </div>
          {type ? (
            <Numbers key={type + width} where={where} type={type} width={width} />
          ) : (
            blocks.map((block) => <TypedBlock block={block} onMove={setFirst} />)
          )}
        </>
      )}
    </Loaded>
  );
}
