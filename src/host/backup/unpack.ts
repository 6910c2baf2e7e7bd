/** Reads a backup into a new folder, and checks all of it. The file may come from anywhere. */
import { createReadStream, createWriteStream } from "node:fs";
import { mkdir, readFile, realpath, symlink, utimes } from "node:fs/promises";
import { dirname, join } from "node:path";
import { Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { entries } from "tar";
import { AtnError, messageOf } from "../../core/errors.ts";
import { storePath } from "../../core/places.ts";
import { statOf } from "../../definitions/disk.ts";
import { checkIntegrity } from "../../store/sqlite-copy.ts";
import { DamagedStore } from "../../store/sqlite-faults.ts";
import { flush } from "../../store/sqlite-file.ts";
import { MANIFEST, Manifest, RESTORED, SAVED } from "./contents.ts";

function unusable(file: string, why: string): AtnError {
  return new AtnError("invalid", `${file} is damaged, or was not made by \`atn backup\`: ${why}.`);
}

/** Reads the file to its end, where gzip keeps a checksum of the whole. */
export async function verifyChecksum(file: string, signal: AbortSignal): Promise<void> {
  if (!statOf(file)?.isFile()) throw new AtnError("missing", `There is no file ${file}.`);
  const nowhere = new Writable({ write: (_chunk, _encoding, done) => done() });
  await pipeline(createReadStream(file), createGunzip(), nowhere, { signal }).catch((error) => {
    throw error.syscall
      ? new AtnError("invalid", `Cannot read ${file}: ${error.code}.`)
      : unusable(file, error.message);
  });
}

export async function unpack(file: string, folder: string, signal: AbortSignal): Promise<Manifest> {
  await writeEntries(file, folder, signal).catch((error) => {
    throw error.syscall || error instanceof AtnError ? error : unusable(file, messageOf(error));
  });
  const manifest = await readManifest(file, folder);
  if (manifest.store === "sqlite" || statOf(storePath(folder))) {
    await checkIntegrity(storePath(folder), `in ${file}`).catch((error) => {
      // Any other cause, such as a newer ATN or a full disk, has better advice of its own.
      throw error instanceof DamagedStore ? unusable(file, "its store fails the integrity check") : error;
    });
  }
  for (const [path, target] of Object.entries(manifest.links)) {
    const parent = join(await realpath(folder), dirname(path));
    const isAllowed = isUnder(path, SAVED) && path.includes("/") && (await realpath(parent)) === parent;
    if (!isAllowed) throw unusable(file, `it has a link at ${JSON.stringify(path)}`);
    await symlink(target, join(folder, path));
  }
  return manifest;
}

async function writeEntries(file: string, folder: string, signal: AbortSignal): Promise<void> {
  const folders = new Set<string>();
  // A store's free pages are zeros, which pack far better than the reader expects of an honest file.
  const options = { strict: true, maxDecompressionRatio: Number.POSITIVE_INFINITY };
  for await (const entry of entries(createReadStream(file, { signal }), options)) {
    const path = entry.path.replace(/\/$/, "");
    const isFolder = entry.type === "Directory";
    if (!isUnder(path, [MANIFEST, ...RESTORED]) || !(isFolder || entry.type === "File")) {
      throw unusable(file, `it holds ${JSON.stringify(path)}`);
    }
    const target = join(folder, path);
    folders.add(dirname(target));
    await mkdir(isFolder ? target : dirname(target), { recursive: true, mode: 0o700 });
    if (isFolder) continue;
    const mode = (entry.mode ?? 0) & 0o100 ? 0o700 : 0o600;
    await pipeline(entry.body, createWriteStream(target, { flags: "wx", mode, flush: true }));
    // In a cluster, the time of an agent file decides whether it replaces the stored definition.
    if (entry.mtime) await utimes(target, entry.mtime, entry.mtime);
  }
  for (const each of folders) await flush(each);
}

function isUnder(path: string, names: string[]): boolean {
  const parts = path.split(process.platform === "win32" ? /[/\\]/ : "/");
  return names.includes(parts[0] ?? "") && parts.every((part) => !["", ".", ".."].includes(part));
}

async function readManifest(file: string, folder: string): Promise<Manifest> {
  try {
    return Manifest.parse(JSON.parse(await readFile(join(folder, MANIFEST), "utf8")));
  } catch {
    throw unusable(file, `it has no ${MANIFEST} that this ATN can read`);
  }
}
