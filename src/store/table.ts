import type { Sql, Value } from "./store.ts";

type Raw = Record<string, Value>;

export interface Table<Row> {
  /** `clause` is all that follows the table's name. */
  select(sql: Sql, clause: string, ...values: Value[]): Promise<Row[]>;
  first(sql: Sql, clause: string, ...values: Value[]): Promise<Row | undefined>;
  /** Remembers the row, which must not be changed. Whatever writes to such a table without its `Table` must clear `known`. */
  find(sql: Sql, id: string): Promise<Row | undefined>;
  insert(sql: Sql, row: Row): Promise<void>;
  delete(sql: Sql, id: string): Promise<void>;
  /** Inserts a row whose id the database chooses. */
  append(sql: Sql, row: Omit<Row, "id">): Promise<Row>;
  /** The same for a few rows, in one statement. */
  appendAll(sql: Sql, rows: Omit<Row, "id">[]): Promise<Row[]>;
  update(sql: Sql, id: string | number, changes: Partial<Row>): Promise<void>;
}

export interface Columns<Row> {
  json?: (keyof Row & string)[];
  flags?: (keyof Row & string)[];
  /** Whether a row, or one with these changes, is small enough to be remembered. */
  keeps?(row: Partial<Row>): boolean;
}

/** Rows as records. Free text goes in `json` columns too, since PostgreSQL takes no NUL in plain text. */
export function table<Row extends object>(
  name: string,
  { json = [], flags = [], keeps = () => true }: Columns<Row> = {},
): Table<Row> {
  const isJson = new Set<string>(json);

  function encode(row: object): Value[] {
    return Object.keys(row).map((column) => {
      const value = (row as Record<string, Value | boolean>)[column] as Value | boolean;
      if (isJson.has(column)) return value === null || value === undefined ? "null" : JSON.stringify(value);
      return typeof value === "boolean" ? Number(value) : value;
    });
  }

  function decode(raw: Raw): Row {
    const row: Record<string, unknown> = raw;
    for (const column of json) row[column] = parse(raw[column] as string);
    for (const column of flags) row[column] = raw[column] === 1;
    return row as Row;
  }

  /** As it would be read back, so that it shares nothing with an object that its writer may go on to change. */
  function asStored(given: object, values: Value[]): object {
    const row: Record<string, unknown> = { ...given };
    Object.keys(row).forEach((column, at) => {
      if (isJson.has(column)) row[column] = parse(values[at] as string);
    });
    return row;
  }

  const insertion = byColumns((columns) => `insert into ${name} (${columns}) values (${columns.map(() => "?")})`);
  const change = byColumns((columns) => `update ${name} set ${columns.map((each) => `${each} = ?`)} where id = ?`);

  async function select(sql: Sql, clause: string, ...values: Value[]): Promise<Row[]> {
    return (await sql.all<Raw>(`select * from ${name} ${clause}`, ...values)).map(decode);
  }

  return {
    select,
    first: async (sql, clause, ...values) => (await select(sql, `${clause} limit 1`, ...values))[0],
    async find(sql, id) {
      const known = sql.known?.get<Row>(name, id);
      if (known) return known;
      const [row] = await select(sql, "where id = ?", id);
      if (row && keeps(row)) sql.known?.set(name, id, row);
      return row;
    },
    async insert(sql, row) {
      const values = encode(row);
      await sql.write(insertion(row), ...values);
      if ("id" in row && keeps(row)) sql.known?.set(name, row.id, asStored(row, values));
    },
    async append(sql, row) {
      return { id: await sql.insert(insertion(row), ...encode(row)), ...row } as Row;
    },
    async appendAll(sql, rows) {
      const [first] = rows;
      if (!first) return [];
      const more = `, (${Object.keys(first).map(() => "?")})`.repeat(rows.length - 1);
      const ids = await column<number>(sql, `${insertion(first)}${more} returning id`, ...rows.flatMap(encode));
      // They count up in the order of the rows, but may be returned in any.
      ids.sort((a, b) => a - b);
      return rows.map((row, at) => ({ id: ids[at], ...row }) as Row);
    },
    async update(sql, id, changes) {
      const values = encode(changes);
      await sql.write(change(changes), ...values, id);
      const known = sql.known?.get<Row>(name, id);
      if (known && keeps(changes)) sql.known?.set(name, id, { ...known, ...asStored(changes, values) });
      else sql.known?.delete(name, id);
    },
    async delete(sql, id) {
      await sql.write(`delete from ${name} where id = ?`, id);
      sql.known?.delete(name, id);
    },
  };
}

/** Half of all JSON columns hold null. */
const parse = (json: string): unknown => (json === "null" ? null : JSON.parse(json));

/** Builds a statement's text once for each set of columns. */
function byColumns(build: (columns: string[]) => string): (row: object) => string {
  const built = new Map<string, string>();
  return (row) => {
    const columns = Object.keys(row);
    const key = columns.join();
    if (!built.has(key)) built.set(key, build(columns));
    return built.get(key) as string;
  };
}

/** The first column of each row. */
export async function column<T>(sql: Sql, text: string, ...values: Value[]): Promise<T[]> {
  return (await sql.all<object>(text, ...values)).map((row) => Object.values(row)[0] as T);
}

export async function exists(sql: Sql, from: string, ...values: Value[]): Promise<boolean> {
  return (await sql.all(`select 1 from ${from} limit 1`, ...values)).length > 0;
}
