import { z } from "zod";

const UNITS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };
const PART = /(\d+(?:\.\d+)?) ?(ms|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?) ?/gy;
const TEN_YEARS = 3650 * 86_400_000;

/** Milliseconds in a number of seconds or an interval such as `1h30m`; NaN if it is neither. */
export function toMs(duration: Duration): number {
  // `1M` may mean a month, and a monthly job must not run every minute.
  if (/^\s*\d+ ?M\s*$/.test(String(duration))) return Number.NaN;
  const text = String(duration).trim().toLowerCase();
  if (/^\d+(\.\d+)?$/.test(text)) return Math.round(Number(text) * 1000);
  const parts = [...text.matchAll(PART)];
  if (parts.map(([part]) => part).join("") !== text || !text) return Number.NaN;
  const msIn = (unit: string) => UNITS[unit] ?? UNITS[unit.charAt(0)] ?? 0;
  return Math.round(parts.reduce((sum, [, count, unit = ""]) => sum + Number(count) * msIn(unit), 0));
}

/** The time between two readings of the clock. It is 0, not negative, if the clock was put back between them. */
export function msBetween(earlier: number, later: number): number {
  return Math.max(0, later - earlier);
}

export function isDuration(value: Duration): boolean {
  return toMs(value) > 0 && toMs(value) <= TEN_YEARS;
}

const error = 'expected a number of seconds, or an interval such as "30s", "5m" or "1h30m", from 1ms to ten years';

export const Duration = z.union([z.number(), z.string()], { error }).refine(isDuration, { error });
export type Duration = number | string;
