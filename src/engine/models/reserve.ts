/** Before each call, its worst case is reserved against every budget above it. */

import {
  amountOf,
  type BudgetStatus,
  counts,
  fit,
  type Limit,
  nameOf,
  periodEnd,
  worstCost,
} from "../../core/budget.ts";
import { OWNER } from "../../core/definition.ts";
import type { Execution } from "../../core/records.ts";
import { iso } from "../../core/text.ts";
import type { Model } from "../../providers/model.ts";
import * as counters from "../../store/counters.ts";
import { emit } from "../../store/events.ts";
import * as spend from "../../store/spend.ts";
import type { Tx } from "../../store/store.ts";
import { limitsOf } from "../../supervisor/authority.ts";
import { Final } from "../context.ts";

export async function budgetStatusesOf(tx: Tx, execution: Execution, model: Model): Promise<BudgetStatus[]> {
  const limits = (await limitsOf(tx, execution)).filter((limit) => counts(limit, model.provider));
  return Promise.all(limits.map((limit) => spend.statusOf(tx, limit, tx.now)));
}

/** Returns the reservation, or else the limit whose room is taken by calls in flight. Throws if it can never fit. */
export async function reserve(
  tx: Tx,
  execution: Execution,
  model: Model,
  statuses: BudgetStatus[],
  size: { input: number; cap: number },
): Promise<spend.Reservation | Limit> {
  const { provider, id } = model;
  const call = { ...size, cost: model.cost };
  const verdict = fit(call, statuses);
  if (verdict.verdict !== "fits") {
    const { limit, spent } = verdict.status;
    if (verdict.verdict === "wait") return limit;
    const error =
      verdict.verdict === "unpriced"
        ? `The price of ${provider}:${id} is not known, so ATN cannot enforce ${nameOf(limit)}. Set providers.${provider}.prices.`
        : `Out of budget: ${nameOf(limit)} has ${amountOf(limit, Math.max(0, limit.amount - spent))} left, too little for another call. ${wayOn(limit, tx.now)}`;
    const { holder, key, amount, period = "execution" } = limit;
    emit(tx, "budget.exceeded", execution, { holder, key, period, limit: amount, spent, error });
    throw new Final(error);
  }

  const usd = worstCost(call, verdict.cap) ?? null;
  const isUnguarded = usd === null && statuses.some(({ limit }) => limit.built_in);
  if ((isUnguarded || model.pricedAs) && (await isFirstUse(tx, `unpriced:${provider}:${id}`))) {
    const effect = model.pricedAs
      ? `ATN assumes twice the price of ${model.pricedAs}`
      : "the default budget does not limit it";
    const warning = `The price of ${provider}:${id} is not known, so ${effect}. Set providers.${provider}.prices.`;
    emit(tx, "budget.unpriced", execution, { provider, model: id, warning });
  }
  const reservation = {
    execution_id: execution.id,
    epoch: execution.epoch,
    agents: execution.payers,
    executions: [execution.id, ...execution.lineage.map((link) => link.id)],
    provider,
    model: id,
    input: size.input,
    cap: verdict.cap,
    input_usd: model.cost({ input: size.input, cache_read: 0, cache_write: 0, output: 0 }) ?? null,
    usd,
    created_at: tx.now,
  };
  await spend.reserve(tx, reservation);
  return reservation;
}

async function isFirstUse(tx: Tx, name: string): Promise<boolean> {
  if (await counters.get(tx, name)) return false;
  await tx.lockShared();
  return (await counters.next(tx, name)) === 1;
}

/**
 * In a cluster, other trees reserve from the owner's budgets at the same time. So those are read again at the commit,
 * which transactions make in turn. After it, the result says whether the reservation may be used.
 */
export function confirm(tx: Tx, reservation: spend.Reservation, statuses: BudgetStatus[]): { holds: boolean } {
  const verdict = { holds: true };
  for (const { limit, spent, held } of tx.tree === undefined ? [] : statuses) {
    const own = limit.key === "usd" ? reservation.usd : reservation.input + reservation.cap;
    if (limit.scope !== OWNER || !own) continue;
    tx.checkAtCommit(async (sql) => {
      const now = await spend.statusOf(sql, limit, tx.now);
      if (now.spent + now.held > Math.max(limit.amount, spent + held + own) + ROUNDING) verdict.holds = false;
    });
  }
  return verdict;
}

const ROUNDING = 1e-9;

function wayOn({ holder, key, period }: Limit, now: number): string {
  const raise = `raise budgets.${key} in ${holder === OWNER ? "config.yaml" : `the definition of ${holder}`}`;
  if (!period) return `This budget applies to each execution separately. To allow more, ${raise}.`;
  return `It renews at ${iso(periodEnd(period, now)).slice(0, 16).replace("T", " ")} UTC. To go on sooner, ${raise}.`;
}
