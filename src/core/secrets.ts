/** Keeps secrets out of text. Each has a mask of its own, such as `[secret:3fa9c1]`, so that it can be put back. */
import { hash } from "node:crypto";

/** Stands for a secret that cannot be put back. */
export const MASK = "[secret]";
/** Any mask that stands for one particular secret. */
export const MASKS = /\[secret:[0-9a-f]{6}\]/g;

export const ANY_MASK = /\[secret(?::[0-9a-f]{6})?\]/;

const SHORTEST = 4;
/** A password such as `postgres` or `dev1` turns up in ordinary text, so it is masked only where it is used as one. */
const ORDINARY = /^(.{0,7}|\p{L}\p{Ll}{1,11}|\p{Lu}{1,12}|[a-z]{1,11}[-_ ][a-z]{1,11})$/u;
const BEFORE_PASSWORD = /(:\/\/[^\s:/@]*:|Bearer |(KEY|TOKEN|SECRET|PASS|PWD)[A-Z_]*["']? ?[=:] ?["']?)$/i;
/** As much of a secret as is looked for where a tool has cut a line short. */
const FRAGMENT = 12;

export interface Secrets {
  add(secret: string): void;
  /** Whether the text holds a secret. */
  within(text: string): boolean;
  /** Some text or JSON data, with every secret masked. What is given is never changed. */
  mask<T>(value: T): T;
  /** The secret that a mask stands for, if it is one of these. */
  secretOf(mask: string): string | undefined;
  /** A set for further secrets, whose masks are made in the same way. */
  sibling(): Secrets;
  /** With a salt that only the store has, a mask is no help in guessing its secret. */
  setSalt(salt: string): void;
}

export function createSecrets(initial: Iterable<string> = [], salt = ""): Secrets {
  let known: string[] = [];
  const maskOf = (secret: string) => `[secret:${hash("sha256", salt + secret).slice(0, 6)}]`;

  function add(secret: string): void {
    if (secret.length < SHORTEST || known.includes(secret) || MASK.includes(secret)) return;
    // The longest goes first, so that one secret inside another leaves nothing behind.
    known = [...known, secret].sort((a, b) => b.length - a.length);
  }

  function maskText(given: string): string {
    // Most texts are keys and ids, which are too short to hold any secret.
    if (given.length < Math.min(known.at(-1)?.length ?? 0, FRAGMENT)) return given;
    const isCut = given.includes("…");
    let text = given;
    for (const secret of known) {
      if (text.includes(secret)) text = maskWhole(text, secret, maskOf(secret));
      if (isCut && secret.length > 2 * FRAGMENT && hasFragment(text, secret)) text = maskFragments(text, secret);
    }
    return text;
  }

  function holds(given: unknown): boolean {
    const value = asJson(given);
    if (typeof value === "string") return maskText(value) !== value;
    if (Array.isArray(value)) return value.some(holds);
    if (typeof value !== "object" || value === null) return false;
    return Object.keys(value).some((key) => holds(key) || holds(value[key as keyof typeof value]));
  }

  for (const secret of initial) add(secret);
  return {
    add,
    within: holds,
    mask: <T>(value: T) => (known.length && holds(value) ? (mapTexts(value, maskText) as T) : value),
    secretOf: (wanted) => known.find((secret) => maskOf(secret) === wanted),
    sibling: () => createSecrets([], salt),
    setSalt(given) {
      salt = given;
    },
  };
}

function maskWhole(text: string, secret: string, mask: string): string {
  if (!ORDINARY.test(secret)) return text.replaceAll(secret, mask);
  return text.replaceAll(secret, (_, at: number) => {
    const [before, after] = [text.slice(Math.max(0, at - 80), at), text.charAt(at + secret.length)];
    const use = BEFORE_PASSWORD.exec(before)?.[0];
    const isWhole = use?.startsWith("://") ? after === "@" : !/[\w-]/.test(after);
    return use && isWhole && !before.endsWith("[secret:") ? mask : secret;
  });
}

/** Whether as much of a secret as is looked for stands beside a "…". */
function hasFragment(text: string, secret: string): boolean {
  const isPart = (from: number) =>
    from >= 0 && from + FRAGMENT <= text.length && secret.includes(text.slice(from, from + FRAGMENT));
  for (let at = text.indexOf("…"); at >= 0; at = text.indexOf("…", at + 1)) {
    if (isPart(at - FRAGMENT) || isPart(at + 1)) return true;
  }
  return false;
}

/** Masks the part of a secret that is left beside the "…" of a line that was cut. */
function maskFragments(text: string, secret: string): string {
  const pieces = text.split("…");
  const last = pieces.length - 1;
  const masked = pieces.map((piece, index) => {
    let [start, end] = [0, piece.length];
    if (index > 0) while (start < end && secret.includes(piece.slice(0, start + 1))) start++;
    if (start < FRAGMENT) start = 0;
    if (index < last) while (end > start && secret.includes(piece.slice(end - 1))) end--;
    if (piece.length - end < FRAGMENT) end = piece.length;
    return (start ? MASK : "") + piece.slice(start, end) + (end < piece.length ? MASK : "");
  });
  return masked.join("…");
}

/** Puts back the secret of each mask that `secretOf` knows. */
export function unmask(text: string, secretOf: (mask: string) => string | undefined): string {
  return text.replace(MASKS, (mask) => secretOf(mask) ?? mask);
}

/** The same, throughout some JSON data. */
export function unmaskAll<T>(value: T, secretOf: (mask: string) => string | undefined): T {
  return mapTexts(value, (text) => unmask(text, secretOf)) as T;
}

/** JSON data with each text changed, keys included. */
function mapTexts(given: unknown, change: (text: string) => string): unknown {
  const value = asJson(given);
  if (typeof value === "string") return change(value);
  if (Array.isArray(value)) return value.map((each) => mapTexts(each, change));
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [change(key), mapTexts(inner, change)]));
}

/** A program's data may hold a URL or a date, which is stored as the text that its `toJSON` gives. */
function asJson(value: unknown): unknown {
  const hasToJson = typeof value === "object" && value !== null && "toJSON" in value;
  return hasToJson && typeof value.toJSON === "function" ? value.toJSON() : value;
}
