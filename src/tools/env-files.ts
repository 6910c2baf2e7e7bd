/** Learns the credentials in a project's `.env` files, so that they can be kept from its models. */

import { type Dirent, readdirSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { parseEnv } from "node:util";
import { credentialsIn } from "../core/credentials.ts";
import type { Secrets } from "../core/secrets.ts";
import { smallFile } from "../sandbox/repository.ts";
import { decode } from "./encoding.ts";

const ENV_FILE = /^\.env(rc|[._-].+)?$|\.env$|^\.dev\.vars$/;
const EXAMPLE = /example|sample|template|\.dist$/;
const NOT_SEARCHED = /^(\.(git|venv|next|cache|tox)|node_modules|vendor|venv|target|dist|build|__pycache__)$/;
const MOST = { folders: 2000, depth: 4, credentials: 2000 };

/** Keys that their issuers mark, and long runs of random letters and digits. */
const LOOKS_SECRET =
  /^(sk|rk|gh[pousr]|github_pat|glpat|xox[a-z]|whsec|npm|hf)[-_]\S{12,}$|^(AKIA|AIza|eyJ)\S{12,}$|^(?=.*\d)(?=.*[a-z])(?=.*[A-Z])[A-Za-z0-9+=]{24,}$/;
/** Numbers, switches, durations, paths and references to other variables. */
const LOOKS_PLAIN = /^(\d{0,7}[a-z]{0,2}|true|false|null|none|[.~]{0,2}\/[\w./-]*[a-z./]|\$\{?\w+\}?|\$\(.*\))$/i;
const NAMED_SECRET =
  /(keys?|tokens?|secrets?|credentials?|auth|cookie|signature|(?<![a-z])(pass|pwd|pat|dsn))(?![a-z])|passw|passphrase/i;
/** These say something about a credential, or are meant to be seen. */
const PLAIN_NAME =
  /PUBLISHABLE|(^|_)(PUBLIC|PARTITION|SORT|ROUTING|CACHE)_KEY$|_(FILE|PATH|DIR|NAME|USER(NAME)?|HEADER|TYPE|MODE|METHOD|PROVIDER|PREFIX|ALGORITHM|HOST|DOMAIN|ISSUER|AUDIENCE|REALM|GRANT|SCOPES?|REGION)$/i;

/** Also one that is commented out, or set again further down, or has a `#` in it that only some parsers keep. */
const ASSIGNMENT = /^[ \t#]*(?:export +)?([\w.-]+) *= *(?:"([^"\n]*)"|'([^'\n]*)'|([^\s"'`]+))/gm;
/** In an address or a connection string: a password, or a token in the user's place. */
const EMBEDDED = /:\/\/(?:[^\s:/@]*:([^\s@/]+)|([^\s:/@]{20,}):?)@|\b(?:password|pwd|\w*key)=([^\s;&]+)/gi;

export function credentialsOf(text: string): string[] {
  const lines = [...text.matchAll(ASSIGNMENT)].map(([, name = "", ...values]) => [name, values.join("")] as const);
  const settings = [...Object.entries(parseEnv(text.replace(/^\uFEFF/, ""))), ...lines];
  return settings.flatMap(([name, value = ""]) => {
    const embedded = [...value.matchAll(EMBEDDED)].map(([, ...found]) => found.join(""));
    const inside = [...embedded, ...credentialsIn(value)].filter((each) => !each.startsWith("$"));
    if (/^[\w+.:-]+:\/\//.test(value)) return /webhook|dsn/i.test(name) ? [value, ...inside] : inside;
    const isNamedSo = NAMED_SECRET.test(name) && !PLAIN_NAME.test(name) && !LOOKS_PLAIN.test(value);
    if (!isNamedSo && (PLAIN_NAME.test(name) || !LOOKS_SECRET.test(value))) return inside;
    // A key of several lines reaches a model line by line.
    return value.split(/\r?\n|\\n/).filter((line) => !line.startsWith("-----"));
  });
}

export interface EnvFiles {
  secrets: Secrets;
  /** Learns from the workspace's files, where they have changed. What was learnt stays, though a file goes. */
  survey(): void;
  /** Learns from any file, if its name is that of a `.env`. */
  notice(name: string, file: string): void;
}

export function envFilesIn(root: string, secrets: Secrets): EnvFiles {
  const listings = new Map<string, { stamp: string; entries: Dirent[] }>();
  const stamps = new Map<string, string>();

  function notice(name: string, file: string): void {
    if (![name, file].some((path) => isEnvFile(basename(path)))) return;
    const stamp = stampOf(file);
    if (stamp === stamps.get(file)) return;
    stamps.set(file, stamp);
    for (const secret of credentialsOf(smallFile(file, decode)).slice(0, MOST.credentials)) secrets.add(secret);
  }

  function list(folder: string): Dirent[] {
    const stamp = stampOf(folder);
    const known = listings.get(folder);
    if (known?.stamp === stamp) return known.entries;
    const entries = entriesOf(folder).filter((entry) =>
      entry.isDirectory() ? !NOT_SEARCHED.test(entry.name) : isEnvFile(entry.name),
    );
    listings.set(folder, { stamp, entries });
    return entries;
  }

  function survey(): void {
    const folders: [string, number][] = [[root, 0]];
    // An array's iterator also visits what is added on the way.
    for (const [folder, depth] of folders) {
      for (const entry of list(folder)) {
        const path = join(folder, entry.name);
        if (!entry.isDirectory()) notice(path, path);
        else if (depth < MOST.depth && folders.length < MOST.folders) folders.push([path, depth + 1]);
      }
    }
  }

  return { secrets, survey, notice };
}

export function isEnvFile(name: string): boolean {
  return ENV_FILE.test(name) && !EXAMPLE.test(name);
}

function stampOf(path: string): string {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats ? `${stats.ino} ${stats.ctimeMs} ${stats.size}` : "";
  } catch {
    return "";
  }
}

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}
