/**
 * Finds a form of a request that a provider takes. Steps pile up until one gets through. Only the last is remembered,
 * with any that changed the error on the way, so that a conversation does not lose more than it must.
 */
import type { Repairs } from "../../core/repairs.ts";
import { FOR_BAD_REQUEST, FOR_OVERFLOW, type RefusedRequest, type RepairStep } from "./repair-steps.ts";

/** The first request and its repairs together. */
const MOST_REQUESTS = 10;

export interface Refusal {
  message: string;
  isOverflow: boolean;
}

export interface RepairSearch {
  /** What the next request is to be sent with. */
  readonly trying: Repairs;
  readonly refusals: Refusal[];
  /** Moves on to another form of the request, and says which. Returns nothing if none is left. */
  refused(refusal: Refusal, request: RefusedRequest): string | undefined;
  /** What to remember, now that a request has got through. */
  learnt(): Repairs;
}

export function searchFrom(known: Repairs): RepairSearch {
  const refusals: Refusal[] = [];
  const used = new Set<RepairStep>();
  let trying = known;
  let kept = known;
  /** The last move: what it would teach, the repairs before it, and the error that it answered. */
  let last: { lesson: Repairs; before: Repairs; isGuess: boolean; message: string } | undefined;

  function judgeLastMove({ message }: Refusal): string {
    if (!last) return message;
    const hasHelped = withoutFigures(message) !== withoutFigures(last.message);
    // A guess that the new error complains of has only added a fault.
    const hasHarmed = last.isGuess && /max_completion_tokens|reasoning_content|max_tokens/.test(message);
    if (hasHelped && !hasHarmed) kept = { ...kept, ...last.lesson };
    else if (last.isGuess) {
      trying = last.before;
      return last.message;
    }
    return message;
  }

  return {
    refusals,
    get trying() {
      return trying;
    },
    learnt: () => ({ ...kept, ...last?.lesson }),
    refused(refusal, request) {
      const message = judgeLastMove(refusal);
      refusals.push(refusal);
      const steps = (refusal.isOverflow ? FOR_OVERFLOW : FOR_BAD_REQUEST).filter(
        (step) => !used.has(step) && (!step.needsHint || step.hint?.test(message)) && step.change(request, trying),
      );
      const left = MOST_REQUESTS - refusals.length;
      const chosen = choose(steps, message, refusal.isOverflow && left > 1 ? undefined : left);
      if (!chosen.length || refusals.length >= MOST_REQUESTS) return undefined;

      last = { lesson: {}, before: trying, isGuess: chosen.some(({ isGuess }) => isGuess), message };
      for (const step of chosen) {
        used.add(step);
        const change = step.change(request, trying) || {};
        trying = { ...trying, ...change };
        last.lesson = { ...last.lesson, ...(step.lesson?.(change, request) ?? change) };
      }
      return [...new Set(chosen.map(({ name }) => name))].join(", ");
    },
  };
}

/** The step that the error hints at, or else the next. Where there are more steps than requests left, several at once. */
function choose(steps: RepairStep[], message: string, requestsLeft = steps.length): RepairStep[] {
  const hinted = steps.filter(({ hint }) => hint?.test(message));
  const first = hinted.find(({ isGuess }) => isGuess) ?? hinted[0];
  if (first && steps.length - hinted.length <= 2 * requestsLeft) return [first];
  const extra = steps.length - requestsLeft;
  return extra > 0 ? steps.filter(({ isGuess }) => !isGuess).slice(0, extra + 1) : steps.slice(0, 1);
}

/** Counts, positions and the ids of requests differ between two errors that say the same. */
function withoutFigures(message: string): string {
  return message.replace(/[\w-]*\d[\w-]*/g, "");
}
