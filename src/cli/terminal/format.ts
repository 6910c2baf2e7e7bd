/** Numbers, times and states as people read them. */
import { homedir } from "node:os";
import { isInside } from "../../core/places.ts";
import { glimpse } from "../../core/text.ts";
import { cyan, dim, green, red, type Span, type Text, yellow } from "./text.ts";

export function whole(number: number): string {
  return String(Math.round(number)).replace(/\B(?=(\d{3})+$)/g, ",");
}

export function count(number: number, noun: string): string {
  return `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** Short, and empty for none. */
export function tokens(number: number): string {
  if (number < 1000) return number ? String(number) : "";
  const [unit, size] = number < 999_950 ? ["k", 1e3] : number < 999_950_000 ? ["M", 1e6] : ["B", 1e9];
  return `${(number / size).toFixed(1)}${unit}`;
}

/** Empty for none. */
export function dollars(amount: number): string {
  if (amount < 0.0001) return amount > 0 ? "<$0.0001" : "";
  return `$${amount.toFixed(amount < 0.1 ? 4 : 2)}`;
}

export function spent({ total_tokens, cost_usd }: { total_tokens: number; cost_usd: number }): string {
  return [total_tokens && `${tokens(total_tokens)} tokens`, dollars(cost_usd)].filter(Boolean).join(" · ");
}

export function span(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / 1000));
  if (ms < 9950) return `${(Math.max(ms, 0) / 1000).toFixed(1)}s`;
  if (seconds < 60) return `${seconds}s`;
  const [minutes, hours, days] = [60, 3600, 86_400].map((size) => Math.floor(seconds / size)) as [
    number,
    number,
    number,
  ];
  if (hours < 1) return `${minutes}m ${seconds % 60}s`;
  return days < 1 ? `${hours}h ${minutes % 60}m` : `${days}d ${hours % 24}h`;
}

/** As in `5m ago` or `in 2h`. */
export function fromNow(time: string, now = Date.now()): string {
  const ms = Date.parse(time) - now;
  if (Math.abs(ms) < 10_000) return ms > 0 ? "in a moment" : "just now";
  const [rough] = span(Math.abs(ms)).split(" ");
  return ms > 0 ? `in ${rough}` : `${rough} ago`;
}

/** Local time, to the second. */
export function localTime(time: string): string {
  const date = new Date(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace("T", " ");
}

export function shortPath(path: string): string {
  return isInside(path, homedir()) && homedir() !== "/" ? `~${path.slice(homedir().length)}` : path;
}

const MARKS: Record<string, Span> = {
  queued: dim("○"),
  running: green("●"),
  waiting: cyan("◐"),
  paused: yellow("◐"),
  completed: dim("✓"),
  active: green("○"),
  failed: red("✗"),
  error: red("✗"),
};

export function mark(status: string): Span {
  return MARKS[status] ?? dim("■");
}

export function marked(status: string): Text {
  return [mark(status), ` ${status}`];
}

export function scheduleText(schedule: string | number | { cron: string; timezone?: string | undefined }): string {
  if (typeof schedule === "object") return [schedule.cron, schedule.timezone].filter(Boolean).join(" ");
  if (/^[\d.]+$/.test(String(schedule))) return `every ${schedule}s`;
  return /^\d[\w. ]*[a-z]$/i.test(String(schedule)) ? `every ${schedule}` : String(schedule);
}

const SUBJECT =
  /"(?:command|pattern|path|url|agent_id|target|prompt|glob|query|question|name)"\s*:\s*"((?:[^"\\]|\\.)*)/;

/** A tool's name, and what it is used on. An event holds only the start of the input, which may not parse. */
export function callText(name: string, input: string): string {
  const subject = SUBJECT.exec(input)?.[1]?.replace(/\\(["\\/nt])/g, (_, next) => ("nt".includes(next) ? " " : next));
  return glimpse(`${name} ${subject ?? (input === "{}" ? "" : input)}`, 160);
}
