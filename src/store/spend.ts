/** What was spent, by scope, hour and model. A call is added to every scope above it, so no sum walks a tree. */

import { type BudgetStatus, HOUR, type Limit, periodStart } from "../core/budget.ts";
import type { Tokens } from "../core/conversation.ts";
import { OWNER } from "../core/definition.ts";
import type { Usage } from "../core/records.ts";
import { AMOUNTS } from "./ledger.ts";
import type { Sql, Tx, Value } from "./store.ts";
import { column, table } from "./table.ts";
import { hold } from "./trees.ts";

/** The worst case of a call in flight. */
export interface Reservation {
  execution_id: string;
  epoch: number;
  /** The scopes that pay for it, the caller's own first. */
  agents: string[];
  executions: string[];
  provider: string;
  model: string;
  input: number;
  cap: number;
  /** The cost of its input alone, and of all of it. Null if the price is not known. */
  input_usd: number | null;
  usd: number | null;
  created_at: number;
}

const reservations = table<Reservation>("reservations", { json: ["agents", "executions"] });

export const reserve = reservations.insert;

export function reservationOf(sql: Sql, executionId: string): Promise<Reservation | undefined> {
  return reservations.first(sql, "where execution_id = ?", executionId);
}

export interface Charge {
  tokens: Tokens;
  usd: number | null;
  /** What the provider may have billed on top, for a call whose end was not seen. Budgets count it; usage does not. */
  unconfirmed?: { tokens: number; usd: number };
}

const OWN = ["own_tokens", "own_usd"];
const typed = (name: string) => `cast(? as ${name.endsWith("usd") ? "double precision" : "bigint"})`;

/** Adds to some scopes in one statement. Each is given as its name, its hour, and 1 if the call was its own. */
const addition = (scopes: number) => `insert into spend (scope, hour, provider, model, ${[...AMOUNTS, ...OWN]})
  select column1, column2, ?, ?, ${AMOUNTS.map(typed)}, ${OWN.map((name) => `column3 * ${typed(name)}`)}
  from (values ${Array(scopes).fill("(?, cast(? as bigint), cast(? as bigint))")}) as scopes where true
  on conflict (scope, hour, provider, model)
  do update set ${[...AMOUNTS, ...OWN].map((name) => `${name} = spend.${name} + excluded.${name}`)}`;
const additions: string[] = [];

/** Replaces a reservation with what the call cost, if anything. One that is settled already is left alone. */
export async function settle(tx: Tx, reservation: Reservation, charge?: Charge): Promise<void> {
  const { execution_id, epoch, executions, provider, model, created_at } = reservation;
  const text = "delete from reservations where execution_id = ? and epoch = ? returning agents";
  const [agents] = await column<string>(tx, text, execution_id, epoch);
  if (!agents) return;
  tx.signal({ type: "released" });
  if (!charge) return;
  const { tokens, usd, unconfirmed = { tokens: 0, usd: 0 } } = charge;
  const shared = [
    1,
    tokens.input,
    tokens.cache_read,
    tokens.cache_write,
    tokens.output,
    usd ?? 0,
    Number(usd === null),
    unconfirmed.tokens,
    unconfirmed.usd,
  ];
  const own = [tokens.input + tokens.output, usd ?? 0];
  const payers: string[] = JSON.parse(agents);
  const rows = (scopes: string[], hour: number) =>
    scopes.flatMap((scope, index) => (scope ? [[scope, hour, Number(!index)]] : []));
  const scopes = [...rows(payers, created_at - (created_at % HOUR)), ...rows(executions, 0)];

  function add(sql: Sql, to: Value[][]): Promise<unknown> {
    additions[to.length] ??= addition(to.length);
    return sql.write(additions[to.length] as string, provider, model, ...shared, ...own, ...to.flat());
  }
  if (tx.tree === undefined) return void (await add(tx, scopes));
  // Every tree adds to the owner's row, so it is locked only for the commit.
  await hold(tx, ...payers.filter((id) => id && id !== OWNER));
  await add(
    tx,
    scopes.filter(([scope]) => scope !== OWNER),
  );
  tx.atCommit((sql) =>
    add(
      sql,
      scopes.filter(([scope]) => scope === OWNER),
    ),
  );
}

/** Deletes an agent's spend. Its share of calls in flight goes to nobody, and not to a new agent with its id. */
export async function forget(sql: Sql, agentId: string): Promise<void> {
  await sql.write("delete from spend where scope = ?", agentId);
  const quoted = JSON.stringify(agentId);
  const unnamed = `replace(agents, ?, '""')`;
  await sql.write(`update reservations set agents = ${unnamed} where agents <> ${unnamed}`, quoted, quoted);
}

/** In one statement, so that a call which is settled meanwhile is counted once. */
export async function statusOf(sql: Sql, limit: Limit, now: number): Promise<BudgetStatus> {
  const { scope, key, period } = limit;
  const since = period ? periodStart(period, now) : 0;
  const provider = key === "usd" || key === "tokens" ? [] : [key];
  // What was spent while the clock ran far ahead must not use up every period until then.
  const values = [scope, since, now + 24 * HOUR, ...provider, JSON.stringify(scope), since, ...provider];
  const text = STATUS[key === "usd" || key === "tokens" ? key : "provider"];
  const [sums] = await sql.all<{ spent: number | null; held: number | null }>(text, ...values);
  return { limit, spent: sums?.spent ?? 0, held: sums?.held ?? 0 };
}

// Only calls in flight have reservations, so a search of their lists of scopes is short.
const status = (spends: string, holds: string, only = "") => `select
  (select sum(${spends}) from spend where scope = ? and hour >= ? and hour <= ? ${only}) as spent,
  (select sum(${holds}) from reservations
    where replace(agents || executions, ?, '') <> agents || executions and created_at >= ? ${only}) as held`;
const STATUS = {
  usd: status("usd + unconfirmed_usd", "usd"),
  tokens: status("input + output + unconfirmed_tokens", "input + cap"),
  provider: status("input + output + unconfirmed_tokens", "input + cap", "and provider = ?"),
};

export interface Breakdown extends Usage {
  calls: number;
  unpriced_calls: number;
  cached_tokens: number;
  /** The part that was not spent beneath it. */
  own_tokens: number;
  own_cost_usd: number;
  unconfirmed_tokens: number;
  unconfirmed_usd: number;
}

const sums = (columns: Record<string, string>) =>
  Object.entries(columns)
    .map(([name, of]) => `coalesce(sum(${of}), 0) as ${name}`)
    .join(", ");
const USAGE = sums({ input_tokens: "input", output_tokens: "output", total_tokens: "input + output", cost_usd: "usd" });
const BREAKDOWN = `${USAGE}, ${sums({
  calls: "calls",
  unpriced_calls: "unpriced",
  cached_tokens: "cache_read",
  own_tokens: "own_tokens",
  own_cost_usd: "own_usd",
  unconfirmed_tokens: "unconfirmed_tokens",
  unconfirmed_usd: "unconfirmed_usd",
})}`;

/** Of an agent, the owner or an execution, with all beneath it. */
export async function usage(sql: Sql, scope: string): Promise<Usage> {
  return { ...((await sql.all<Usage>(`select ${USAGE} from spend where scope = ?`, scope))[0] as Usage) };
}

const NEVER = Number.MAX_SAFE_INTEGER;

export async function breakdown(sql: Sql, scope: string, since: number, until = NEVER): Promise<Breakdown> {
  const text = `select ${BREAKDOWN} from spend where scope = ? and hour >= ? and hour < ?`;
  return { ...((await sql.all<Breakdown>(text, scope, since, until))[0] as Breakdown) };
}

export function byModel(sql: Sql, scope: string, since: number, until = NEVER) {
  const text = `select provider, model, ${BREAKDOWN} from spend where scope = ? and hour >= ? and hour < ?
    group by provider, model order by cost_usd desc, total_tokens desc`;
  return sql.all<Breakdown & { provider: string; model: string }>(text, scope, since, until);
}

export function byDay(sql: Sql, scope: string, since: number) {
  const text = `select hour - hour % ${24 * HOUR} as day, ${BREAKDOWN} from spend where scope = ? and hour >= ?
    group by 1 order by 1`;
  return sql.all<Breakdown & { day: number }>(text, scope, since);
}

/** The dearest children of an agent or of the owner. */
export function byChild(sql: Sql, parentId: string, since: number, limit: number, until = NEVER) {
  const text = `select scope as agent, ${BREAKDOWN} from spend
    where scope in (select id from agents where parent_id = ?) and hour >= ? and hour < ?
    group by scope order by cost_usd desc, total_tokens desc limit ?`;
  return sql.all<Breakdown & { agent: string }>(text, parentId, since, until, limit);
}

/** Those whose own calls cost the most, of an agent and all beneath it, or of all agents. */
export function dearest(sql: Sql, topId: string, since: number, limit: number, until = NEVER) {
  const beneath = topId === OWNER ? [] : [topId, JSON.stringify(topId)];
  const among = beneath.length ? "where id = ? or replace(ancestors, ?, '') <> ancestors" : "";
  const text = `select scope as agent, ${sums({ cost_usd: "own_usd", total_tokens: "own_tokens" })} from spend
    where scope in (select id from agents ${among}) and hour >= ? and hour < ? and own_tokens > 0
    group by scope order by cost_usd desc, total_tokens desc, scope limit ?`;
  return sql.all<{ agent: string; cost_usd: number; total_tokens: number }>(text, ...beneath, since, until, limit);
}
