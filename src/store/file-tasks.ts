import type { FileTask } from "../core/records.ts";
import type { Sql, Tx } from "./store.ts";
import { table } from "./table.ts";

const rows = table<{ id: number; chore: FileTask }>("chores", { json: ["chore"] });

export async function add(tx: Tx, task: FileTask): Promise<void> {
  await rows.append(tx, { chore: task });
  tx.signal({ type: "file_tasks" });
}

export async function pending(sql: Sql): Promise<{ id: number; task: FileTask }[]> {
  return (await rows.select(sql, "order by id")).map(({ id, chore }) => ({ id, task: chore }));
}

export async function done(sql: Sql, id: number): Promise<void> {
  await sql.run("delete from chores where id = ?", id);
}
