import { spelledOut } from "../../../src/core/unseen.ts";
import type { Conversation } from "../api/types.ts";

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const dollars = new Intl.NumberFormat("en", { style: "currency", currency: "USD" });
const timeOfDay = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const dayAndTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const count = (amount: number) => compact.format(amount);

export function plural(amount: number, noun: string): string {
  return `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;
}

export function money(usd: number): string {
  return usd > 0 && usd < 0.005 ? "<$0.01" : dollars.format(usd);
}

/** Tokens stand in where the model has no known price. */
export function cost({ cost_usd, total_tokens }: { cost_usd: number; total_tokens: number }): string {
  if (cost_usd) return money(cost_usd);
  return total_tokens ? `${count(total_tokens)} tok` : "";
}

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 9950) return `${Number((ms / 1000).toFixed(1))} s`;
  const seconds = Math.round(ms / 1000);
  if (seconds < 60) return `${seconds} s`;
  const [amount, large, small] = seconds < 3600 ? [seconds, "min", "s"] : [Math.floor(seconds / 60), "h", "min"];
  return `${Math.floor(amount / 60)} ${large}${amount % 60 ? ` ${amount % 60} ${small}` : ""}`;
}

export function lasted({ started_at, ended_at }: { started_at: string | null; ended_at: string | null }): string {
  return started_at && ended_at ? duration(Date.parse(ended_at) - Date.parse(started_at)) : "";
}

export function when(iso: string): string {
  const date = new Date(iso);
  return (date.toDateString() === new Date().toDateString() ? timeOfDay : dayAndTime).format(date);
}

export const dotted = (...parts: (string | false | null | undefined)[]) => parts.filter(Boolean).join(" · ");
export const capital = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

/** `boss@3` is the third run of `boss`. */
export const runNumber = (executionId: string) => Number(executionId.split("@")[1]);
export const runName = (executionId: string) => `Run ${runNumber(executionId)}`;

export function conversationName({ name, title }: Conversation): string {
  return spelledOut(name ?? (title || "New conversation"));
}

/** What tells a conversation from others of the same title. */
export function conversationFacts({ name, guest, forked_from, archived, workspace }: Conversation): string {
  const whose = guest && (guest === name ? "Guest" : `Guest: ${guest}`);
  // The end of a path says the most.
  const folder = workspace.replace(/^.+((?:\/[^/]+){2})$/, "…$1");
  return spelledOut(dotted(archived && "Archived", forked_from && "Fork", whose, folder));
}

export function objectIn(json: string): Record<string, unknown> | undefined {
  try {
    const value = JSON.parse(json);
    return value && typeof value === "object" ? value : undefined;
  } catch {
    return undefined;
  }
}
