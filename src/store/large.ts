/**
 * A large message or entry has an abridged copy in its row, and the whole of it in a table apart. So listing, routing
 * and marking it cost what they do for a small one, and only its reader pays for its size.
 */
import { MESSAGE_BYTES } from "../core/message-size.ts";
import { head } from "../core/text.ts";
import type { Sql } from "./store.ts";
import { column } from "./table.ts";

export const LARGE_BYTES = 256 * 1024;
/** The most that one transaction reads of them. It has room for the largest message. */
const BATCH_BYTES = MESSAGE_BYTES + 7 * 1024 * 1024;
const SHOWN_CHARS = 20_000;

type Shelf = "large_messages" | "large_entries";

export async function put(sql: Sql, shelf: Shelf, id: number, json: string): Promise<void> {
  await sql.write(`insert into ${shelf} values (?, ?)`, id, json);
}

export async function get<Whole>(sql: Sql, shelf: Shelf, id: number): Promise<Whole | undefined> {
  const [json] = await column<string>(sql, `select whole from ${shelf} where id = ?`, id);
  return json === undefined ? undefined : JSON.parse(json);
}

/** The fields of a record, with each long text cut, and any other long value turned into the start of its JSON. */
export function abridged<Fields extends object>(fields: Fields): Fields {
  return Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, cut(value)])) as Fields;
}

function cut(value: unknown): unknown {
  let skipped = 0;
  // What will not be shown of a long text inside the value is only counted, as escaping it is slow.
  function shortened(_key: string, inner: unknown): unknown {
    if (typeof inner !== "string" || inner.length <= SHOWN_CHARS) return inner;
    skipped += inner.length - SHOWN_CHARS;
    return inner.slice(0, SHOWN_CHARS);
  }
  const text = typeof value === "string" ? value : (JSON.stringify(value, shortened) ?? "");
  if (text.length <= SHOWN_CHARS) return value;
  return `${head(text, SHOWN_CHARS)}\n[Cut from ${text.length + skipped} characters.]`;
}

/** As many from the start as fit in one batch, and at least one. */
export function oneBatch<Row extends { bytes: number }>(rows: Row[]): Row[] {
  let room = BATCH_BYTES;
  const end = rows.findIndex(({ bytes }, index) => {
    room -= bytes;
    return room < 0 && index > 0;
  });
  return end < 0 ? rows : rows.slice(0, end);
}
