import { Cron } from "croner";
import { z } from "zod";
import { isDuration, toMs } from "./duration.ts";
import { messageOf } from "./errors.ts";
import { glimpse } from "./text.ts";

const LONGEST_LINE = 1000;

export type Schedule = number | string | { cron: string; timezone?: string | undefined };

/**
 * The first time after `after` at which the schedule fires, if there is one. A time of day that the clocks skip
 * fires as they change, and one that they repeat fires the first time.
 */
export function nextFire(schedule: Schedule, after: number): number | undefined {
  if (typeof schedule !== "object" && isDuration(schedule)) return after + toMs(schedule);
  const { cron, timezone } = typeof schedule === "object" ? schedule : { cron: String(schedule), timezone: undefined };
  return new Cron(cron.trim(), { timezone }).nextRun(new Date(after))?.getTime();
}

function faultIn(schedule: Schedule): string | undefined {
  const isPlain = typeof schedule !== "object";
  if (isPlain && isDuration(schedule)) return toMs(schedule) < 1000 ? "the least is one second" : undefined;
  const { cron, timezone } = isPlain ? { cron: String(schedule), timezone: undefined } : schedule;
  const line = `"${glimpse(cron, 60)}"`;
  if (cron.length > LONGEST_LINE || !/^(@\w+|\S+(\s+\S+){4,6})$/.test(cron.trim())) {
    return `${line} is ${isPlain ? 'neither an interval such as "5m" nor' : "not"} a cron line such as "0 9 * * *"`;
  }
  if (timezone !== undefined && !isZone(timezone)) {
    return `"${glimpse(timezone, 60)}" is not a time zone such as "Europe/Berlin" or "UTC"`;
  }
  try {
    return nextFire({ cron }, 0) === undefined ? `${line} never fires` : undefined;
  } catch (error) {
    return `${line} is not a valid cron line: ${glimpse(messageOf(error).replace(/^Cron\w+: /, ""))}`;
  }
}

function isZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat("en", { timeZone }));
  } catch {
    return false;
  }
}

export const Schedule = z
  .union([
    z.number(),
    z.string(),
    z.strictObject({
      cron: z.string().describe("A cron line, such as `0 9 * * MON-FRI`"),
      timezone: z.string().optional().describe("A time zone, such as `Europe/Berlin`. Default: the host's"),
    }),
  ])
  .superRefine((schedule, context) => {
    const message = faultIn(schedule);
    if (message) context.addIssue({ code: "custom", message });
  });
