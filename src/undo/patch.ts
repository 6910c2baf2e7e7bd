/** A run's changes as a unified diff, with secrets masked. */
import { isUtf8 } from "node:buffer";
import { basename } from "node:path";
import { structuredPatch } from "diff";
import type { Secrets } from "../core/secrets.ts";
import { decode, isBinary } from "../tools/encoding.ts";
import { credentialsOf, envFilesIn, isEnvFile } from "../tools/env-files.ts";
import type { Database } from "./database.ts";
import { pacer } from "./pace.ts";
import type { Change } from "./runs.ts";
import { hashOf, isListed, isSaved, modeOf } from "./versions.ts";

const MOST = { fileBytes: 2 * 1024 * 1024, chars: 8 * 1024 * 1024, msForOneFile: 250 };

export async function patchOf(db: Database, root: string, changes: Change[], known: Secrets): Promise<string> {
  const envFiles = envFilesIn(root, known.sibling());
  envFiles.survey();
  // The run may have changed or deleted the very file that names a secret.
  for (const { before, after } of changes.filter(({ path }) => isEnvFile(basename(path)))) {
    for (const version of [before, after].filter((each) => isListed(each) && isSaved(each))) {
      const text = decode(db.contentOf(version as string).subarray(0, MOST.fileBytes));
      for (const secret of credentialsOf(text)) envFiles.secrets.add(secret);
    }
  }
  const mask = (text: string) => envFiles.secrets.mask(known.mask(text));

  const pause = pacer();
  let patch = "";
  for (const [at, change] of changes.entries()) {
    if (patch.length > MOST.chars) return `${patch}[The diff is cut here. Files left out: ${changes.length - at}]\n`;
    patch += `${linesFor(db, change, mask).join("\n")}\n`;
    await pause();
  }
  return patch;
}

function linesFor(db: Database, change: Change, mask: (text: string) => string): string[] {
  const [before, after] = [change.before, change.after].map((version) => (isListed(version) ? version : null));
  const [a, b] = ["a", "b"].map((side) => quoted(`${side}/${mask(change.path)}`));
  const mode = (version: string) => modeOf(version).toString(8);
  const lines = [`diff --git ${a} ${b}`];
  if (!before && after) lines.push(`new file mode ${mode(after)}`);
  if (before && !after) lines.push(`deleted file mode ${mode(before)}`);
  if (before && after && mode(before) !== mode(after))
    lines.push(`old mode ${mode(before)}`, `new mode ${mode(after)}`);
  if (before && after && hashOf(before) === hashOf(after)) return lines;

  const [from, to] = [before ? a : "/dev/null", after ? b : "/dev/null"];
  if (!isSaved(before ?? null) || !isSaved(after ?? null))
    return [...lines, `Files ${from} and ${to} differ, and were too large to save, or could not be read`];
  const contents = [before, after].map((version) => (version ? db.contentOf(version) : Buffer.alloc(0)));
  if (contents.some(isBinary)) return [...lines, `Binary files ${from} and ${to} differ`];
  const tooMuch = [...lines, `Files ${from} and ${to} differ in more than can be shown`];
  if (contents.some(({ length }) => length > MOST.fileBytes)) return tooMuch;

  // Masked before it is compared, so that no hunk holds a part of a secret.
  const [old = "", fresh = ""] = contents.map((bytes) => mask(isUtf8(bytes) ? bytes.toString() : decode(bytes)));
  const hunks = hunksBetween(old, fresh);
  return hunks.length ? [...lines, `--- ${from}`, `+++ ${to}`, ...hunks] : lines;
}

function hunksBetween(old: string, fresh: string): string[] {
  if (old === fresh) return [];
  const found = old && fresh && structuredPatch("", "", old, fresh, "", "", { context: 3, timeout: MOST.msForOneFile });
  if (found) {
    return found.hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
      `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`,
      ...lines,
    ]);
  }
  // One side is empty, or they have too little in common to be worth the search.
  const [gone, come] = [wholeSide("-", old), wholeSide("+", fresh)];
  return [`@@ ${gone.range} ${come.range} @@`, ...gone.lines, ...come.lines];
}

function wholeSide(sign: string, text: string): { range: string; lines: string[] } {
  const lines = text ? text.replace(/\n$/, "").split("\n") : [];
  const ending = text && !text.endsWith("\n") ? ["\\ No newline at end of file"] : [];
  return { range: `${sign}${text ? 1 : 0},${lines.length}`, lines: [...lines.map((line) => sign + line), ...ending] };
}

/** A name with a line break in it must not pass for a line of the diff. */
const quoted = (path: string) => (/["\\\p{Cc}]/u.test(path) ? JSON.stringify(path) : path);
