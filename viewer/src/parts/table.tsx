import type { ComponentChildren } from "preact";
import type { Json } from "../answers";
import { count, spaced } from "../words";
import { Value } from "./values";

export type Columns<T> = Record<string, (row: T, index: number) => ComponentChildren>;

type Props<T> = { rows: T[]; columns: Columns<T>; isChosen?: (row: T, index: number) => boolean };

export function Table<T>({ rows, columns, isChosen }: Props<T>) {
  if (rows.length === 0) return null;
  return (
    <div class="table">
      <table>
        <thead>
          <tr>
            {Object.keys(columns).map((title) => (
              <th>{title}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr class={isChosen?.(row, index) ? "marked" : ""}>
              {Object.values(columns).map((cell) => (
                <td>{cell(row, index)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** A column for each member that `of` gives. */
export function columnsOf<T>(names: string[], of: (row: T) => Record<string, Json>, title = (name: string) => name) {
  return Object.fromEntries(names.map((name) => [title(name), (row: T) => <Value value={of(row)[name]} />]));
}

export function PlainTable({ rows, names }: { rows: Record<string, Json>[]; names?: string[] }) {
  return (
    <Table
      rows={rows}
      columns={columnsOf(names ?? Object.keys(rows[0] ?? {}), (row: Record<string, Json>) => row, spaced)}
    />
  );
}

export function Pager(props: { offset: number; size: number; total: number; onMove: (offset: number) => void }) {
  const { offset, size, total, onMove } = props;
  if (total <= size && offset === 0) return null;
  const moveTo = (wanted: number) => onMove(Math.max(0, Math.min(Math.floor(wanted) || 0, total - 1)));
  return (
    <div class="line pager">
      <button aria-label="Previous page" disabled={offset === 0} onClick={() => moveTo(offset - size)}>
        ‹
      </button>
      <input
        type="number"
        aria-label="First row"
        value={offset}
        onChange={(event) => moveTo(+event.currentTarget.value)}
      />
      <span class="faint">
        to {count(Math.min(offset + size, total) - 1)} of {count(total)}
      </span>
      <button aria-label="Next page" disabled={offset + size >= total} onClick={() => moveTo(offset + size)}>
        ›
      </button>
    </div>
  );
}

export function Bar({ share }: { share: number | null | undefined }) {
  return (
    <span class="bar">
      <i style={{ width: `${100 * Math.min(share ?? 0, 1)}%` }} />
    </span>
  );
}
