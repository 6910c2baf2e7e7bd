/** Times as people write and read them, in the owner's zone. */
import { z } from "zod";

const TIME_OF_DAY = /^([01]?\d|2[0-3]):([0-5]\d)$/;

/** Milliseconds since 1970, or NaN. A time of day alone is the next one after `now`. */
export function timeIn(written: string, now: number): number {
  const text = written.trim().toUpperCase();
  const [, hours, minutes] = TIME_OF_DAY.exec(text) ?? [];
  if (hours) {
    const time = new Date(now);
    if (time.setHours(Number(hours), Number(minutes), 0, 0) <= now) time.setDate(time.getDate() + 1);
    // The clocks may have changed between the two days.
    return time.setHours(Number(hours), Number(minutes), 0, 0);
  }
  const iso = text
    .replace(/^(\S+) (?=\d)/, "$1T")
    .replace(/(?<=T\d\d:\d\d)(?![:\d])/, ":00")
    .replace(/ ?UTC$/, "Z")
    .replace(/ ?([+-]\d\d):?(\d\d)$/, "$1:$2");
  return z.iso.datetime({ local: true, offset: true }).safeParse(iso).success ? Date.parse(iso) : Number.NaN;
}

export function localTime(time: number): string {
  return new Date(time).toString().replace(/ \(.*/, "");
}
