/** In a cluster, a transaction's first round trip also fetches rows that it is likely to need. They are then `known`. */
import { OWNER } from "../core/definition.ts";
import type { Execution } from "../core/records.ts";
import * as agents from "./agents.ts";
import * as executions from "./executions.ts";
import * as messages from "./messages.ts";
import type { Sql } from "./store.ts";

export type ReadAhead = (sql: Sql) => Promise<unknown>;

/** An execution's own row, whether it has unread messages, and the agents that pay for it, if it was read before. */
export function readsOfTurn(id: string, before: Execution | undefined): ReadAhead {
  const payers = before?.payers.filter((payer) => payer !== OWNER && payer !== before.agent_id) ?? [];
  return (sql) =>
    Promise.all([
      executions.find(sql, id),
      messages.unread(sql, id, 1),
      ...payers.map((payer) => agents.find(sql, payer)),
    ]);
}
