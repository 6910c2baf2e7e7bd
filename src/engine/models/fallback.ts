/** Which model of a chain to try next, and when. */

import { AtnError } from "../../core/errors.ts";
import { backOff } from "../../core/lifecycle.ts";
import type { Model, ProviderError } from "../../providers/model.ts";
import type { Clock } from "../../system/clock.ts";
import type { Traffic } from "./traffic.ts";

const LEAST_ATTEMPTS = 3;
/** How long a provider may fail or stay paused before the next is tried. */
const GIVE_WAY_MS = 10_000;
/** No pause is waited out that would end later than this after the first failure. */
const LATEST_MS = 14_500;
/** How long the last provider is tried. */
const PATIENCE_MS = { outage: 5 * 60_000, rate_limit: 15 * 60_000 };

/** The attempts of one call. */
export interface Attempts {
  model(): Model;
  /** Returns how long to wait before the next attempt, or the error to end with if there is none to make. */
  failed(model: Model, error: ProviderError): number | AtnError;
}

export function attemptsOn(chain: Model[], traffic: Traffic, clock: Clock): Attempts {
  let left = chain;
  const givenUp = new Set<Model>();
  const failures = new Map<Model, { count: number; since: number; message: string }>();

  /** One that was given up on has another chance once it has cooled down, in case those after it fail too. */
  const isWorthTrying = (model: Model) =>
    traffic.pausedFor(model.provider) <= GIVE_WAY_MS &&
    (!traffic.isDown(model) || (failures.has(model) && !givenUp.has(model)));

  function giveUp(model: Model): number {
    givenUp.add(model);
    traffic.markDown(model);
    return 0;
  }

  function failure(): AtnError {
    const told = [...failures.values()].map(
      ({ count, message }) => message + (count > 1 ? ` (${count} attempts)` : ""),
    );
    return new AtnError("refused", told.join("; then "));
  }

  return {
    model: () => left.find(isWorthTrying) ?? left.findLast((model) => !givenUp.has(model)) ?? (left.at(-1) as Model),
    failed(model, { fault, message }) {
      const { count: before = 0, since = clock.steady() } = failures.get(model) ?? {};
      const count = before + 1;
      const elapsed = clock.steady() - since;
      failures.set(model, { count, since, message });
      if (fault === "bad_reply" && count < LEAST_ATTEMPTS) return 0;
      if (fault === "refused" || fault === "bad_reply") {
        left = left.filter((other) => other !== model);
        if (!left.length) return failure();
        return giveUp(model);
      }
      if (fault !== "outage" && fault !== "rate_limit") return failure();
      const hasOther = left.some((other) => other !== model && !givenUp.has(other));
      const isLate = elapsed > GIVE_WAY_MS || elapsed + traffic.pausedFor(model.provider) > LATEST_MS;
      if (hasOther && (count >= LEAST_ATTEMPTS || isLate)) return giveUp(model);
      if (count >= LEAST_ATTEMPTS && elapsed > PATIENCE_MS[fault]) return failure();
      return backOff(before, 500, 30_000, clock.random());
    },
  };
}
