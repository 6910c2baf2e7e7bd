/** The owner's spend, row by row, so that it can be carried from one home to another. */
import { OWNER } from "../core/definition.ts";
import type { Sql } from "./store.ts";

export const AMOUNTS = [
  "calls",
  "input",
  "cache_read",
  "cache_write",
  "output",
  "usd",
  "unpriced",
  "unconfirmed_tokens",
  "unconfirmed_usd",
] as const;

export type SpendRow = { hour: number; provider: string; model: string } & Record<(typeof AMOUNTS)[number], number>;

const COLUMNS = ["hour", "provider", "model", ...AMOUNTS] as const;

export function list(sql: Sql, since: number): Promise<SpendRow[]> {
  const text = `select ${COLUMNS} from spend where scope = ? and hour >= ? order by hour, provider, model`;
  return sql.all<SpendRow>(text, OWNER, since);
}

export async function add(sql: Sql, row: SpendRow): Promise<void> {
  const text = `insert into spend (scope, ${COLUMNS}, own_tokens, own_usd) values (?, ${COLUMNS.map(() => "?")}, 0, 0)
    on conflict (scope, hour, provider, model)
    do update set ${AMOUNTS.map((name) => `${name} = spend.${name} + excluded.${name}`)}`;
  await sql.run(text, OWNER, ...COLUMNS.map((name) => row[name]));
}
