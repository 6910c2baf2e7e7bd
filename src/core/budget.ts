/** Budget arithmetic: which limits there are, and whether a call fits under them. */
import type { Tokens } from "./conversation.ts";
import { type Budgets, OWNER, type Period } from "./definition.ts";

export const HOUR = 3_600_000;
export const DAY = 24 * HOUR;

/** An output cap below this is of no use, and some providers refuse it. */
const LEAST_CAP = 16;

export interface Limit {
  /** Whose spend it counts: an agent, the owner or an execution. */
  scope: string;
  /** The agent, or owner, whose budget it is. */
  holder: string;
  /** `tokens`, `usd`, or the provider whose tokens it counts. */
  key: string;
  amount: number;
  period?: Period;
  /** The owner's default, which lets a model with no known price run. */
  built_in?: boolean;
}

export interface BudgetStatus {
  limit: Limit;
  /** Settled spend. */
  spent: number;
  /** Reserved by calls in flight. */
  held: number;
}

/** Every limit that budgets state, each as the holder's own. */
export function limitsIn(budgets: Budgets | undefined, holder: string): Limit[] {
  return Object.entries(budgets ?? {}).flatMap(([key, budget]) => {
    const { limit: amount, period } = typeof budget === "number" ? { limit: budget, period: undefined } : budget;
    return amount > 0 ? [{ scope: holder, holder, key, amount, ...(period && { period }) }] : [];
  });
}

export function ownerLimits(budgets: Budgets): Limit[] {
  const fallback: Limit = { scope: OWNER, holder: OWNER, key: "usd", amount: 50, period: "daily", built_in: true };
  return [...limitsIn(budgets, OWNER), ...("usd" in budgets ? [] : [fallback])];
}

/** Periods are those of UTC, and weeks begin on Monday. */
export function periodStart(period: Period, now: number): number {
  const date = new Date(now);
  switch (period) {
    case "hourly":
      return now - (now % HOUR);
    case "daily":
      return now - (now % DAY);
    case "weekly":
      return now - (now % DAY) - ((date.getUTCDay() + 6) % 7) * DAY;
    case "monthly":
      return Date.UTC(date.getUTCFullYear(), date.getUTCMonth());
  }
}

export function periodEnd(period: Period, now: number): number {
  const longest = { hourly: HOUR, daily: DAY, weekly: 7 * DAY, monthly: 31 * DAY }[period];
  return periodStart(period, periodStart(period, now) + longest);
}

export function counts({ key }: Limit, provider: string): boolean {
  return key === "tokens" || key === "usd" || key === provider;
}

export interface PlannedCall {
  input: number;
  /** The output cap that it would like. */
  cap: number;
  cost(tokens: Tokens): number | undefined;
}

/** The most that a call can cost: all its input at the dearer of the plain and the cache-writing price. */
export function worstCost({ input, cost }: PlannedCall, output: number): number | undefined {
  const plain = cost({ input, cache_read: 0, cache_write: 0, output });
  return plain && Math.max(plain, cost({ input, cache_read: 0, cache_write: input, output }) ?? 0);
}

export type Fit =
  { verdict: "fits"; cap: number } | { verdict: "wait" | "exceeded" | "unpriced"; status: BudgetStatus };

/** Shrinks the output cap to what settled spend leaves, and then sees whether the calls in flight leave room too. */
export function fit(call: PlannedCall, statuses: BudgetStatus[]): Fit {
  const needs: { status: BudgetStatus; base: number; each: number }[] = [];
  let cap = call.cap;
  for (const status of statuses) {
    const { limit, spent } = status;
    const base = limit.key === "usd" ? worstCost(call, 0) : call.input;
    if (base === undefined) {
      if (limit.built_in) continue;
      return { verdict: "unpriced", status };
    }
    const each = limit.key === "usd" ? ((worstCost(call, call.cap) ?? base) - base) / call.cap : 1;
    if (base + each === 0) continue;
    const room = limit.amount - spent - base;
    if (room < each * Math.min(LEAST_CAP, call.cap)) return { verdict: "exceeded", status };
    if (each > 0) cap = Math.min(cap, Math.floor(room / each));
    needs.push({ status, base, each });
  }
  const crowded = needs.find(
    ({ status: { limit, spent, held }, base, each }) => held > 0 && spent + held + base + each * cap > limit.amount,
  );
  return crowded ? { verdict: "wait", status: crowded.status } : { verdict: "fits", cap };
}

export function isLow({ limit, spent }: BudgetStatus): boolean {
  return spent >= limit.amount * 0.8;
}

export function amountOf({ key }: Pick<Limit, "key">, amount: number): string {
  if (key === "usd") return `$${amount.toFixed(amount > 0 && amount < 0.1 ? 4 : 2)}`;
  return `${Math.round(amount).toLocaleString("en-US")} ${key === "tokens" ? "" : `${key} `}tokens`;
}

/** As in "boss's daily budget of $5.00". */
export function nameOf(limit: Limit): string {
  const whose = limit.holder === OWNER ? "the owner's" : `${limit.holder}'s`;
  const amount = amountOf(limit, limit.amount);
  return limit.period ? `${whose} ${limit.period} budget of ${amount}` : `${whose} budget of ${amount} per execution`;
}
