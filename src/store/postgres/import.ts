/** Copies a SQLite store into PostgreSQL, whole, in one transaction. */
import { AtnError } from "../../core/errors.ts";
import type { Database, Sql } from "../store.ts";
import { column, exists } from "../table.ts";

const PAGE = 200;
/** FTS5's tables are left behind, as PostgreSQL indexes the passages itself. */
const TABLES = `select name from sqlite_schema where type = 'table'
  and name not in ('migrations', 'sqlite_sequence') and name not like 'passage_index%'`;

/** Returns how many rows each table had. Agents that have never run, as a node's files made them, are replaced. */
export function copyStore(from: Database, to: Database, node: string): Promise<Record<string, number>> {
  return from.read((source) =>
    to.transact(async (target) => {
      if ((await exists(target, "executions")) || (await exists(target, "messages where kind <> 'heartbeat'"))) {
        throw new AtnError("refused", "ATN has already run work on that database. Import into a new one.");
      }
      const counts: Record<string, number> = {};
      for (const table of await column<string>(source, TABLES)) counts[table] = await copyTable(source, target, table);
      for (const { name, seq } of await source.all<{ name: string; seq: number }>("select * from sqlite_sequence")) {
        const [key = ""] = await column<string>(source, "select name from pragma_table_info(?) where pk = 1", name);
        await target.all("select setval(pg_get_serial_sequence(?, ?), ?)", name, key, Math.max(seq, 1));
      }
      await target.run("update sightings set home = ? || home", node);
      return counts;
    }),
  );
}

async function copyTable(source: Sql, target: Sql, table: string): Promise<number> {
  await target.run(`delete from ${table}`);
  let count = 0;
  for (let after = 0; ; ) {
    const rows = await source.all<{ place: number }>(
      `select rowid as place, * from ${table} where rowid > ? order by 1 limit ${PAGE}`,
      after,
    );
    const last = rows.at(-1);
    if (!last) return count;
    count += await target.run(
      `insert into ${table} select * from json_populate_recordset(null::${table}, ?)`,
      JSON.stringify(rows),
    );
    after = last.place;
  }
}
