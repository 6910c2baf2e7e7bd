/** Writes a backup. It needs neither the home's lock nor its host, and changes nothing in the home. */
import { createWriteStream, existsSync } from "node:fs";
import { cp, lstat, mkdir, mkdtemp, readdir, readlink, realpath, rm, stat, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { createGzip } from "node:zlib";
import { create } from "tar";
import { readLogin } from "../../connectors/logins.ts";
import type { Config } from "../../core/config.ts";
import { AtnError, messageOf } from "../../core/errors.ts";
import { isInside, storePath } from "../../core/places.ts";
import { codeOf, statOf } from "../../definitions/disk.ts";
import { AGENTS, DEFINITION_NAMES, definitionsIn } from "../../definitions/layout.ts";
import { checkIntegrity, openSnapshot, type Snapshot } from "../../store/sqlite-copy.ts";
import { publish, storeExists } from "../../store/sqlite-file.ts";
import { MANIFEST, type Manifest, SAVED } from "./contents.ts";

const TRIES = 20;
const RETRY_MS = 50;

export async function saveBackup(home: string, config: Config, path: string, signal: AbortSignal): Promise<Manifest> {
  const store = config.database ? "postgres" : storeExists(storePath(home)) ? "sqlite" : "none";
  if (store === "none" && !SAVED.some((name) => existsSync(join(home, name)))) {
    throw new AtnError("missing", `There is nothing to back up in ${home}. Is ATN_HOME right?`);
  }
  let scratch: string | undefined;
  try {
    await checkTarget(home, path);
    // Beside the target, so that it takes no room on the home's disk, and the last step is atomic.
    scratch = await mkdtemp(join(dirname(path), ".atn-backup-"));
    const copy = join(scratch, "home");
    const links = await copyHome(home, copy, store === "sqlite", signal);
    if (store === "sqlite") await checkIntegrity(storePath(copy), storePath(home));
    const logins = Object.keys(config.connectors).filter((id) => readLogin(home, id, config.connectors[id]?.url));
    const manifest: Manifest = { format: 1, created_at: new Date().toISOString(), store, logins, links };
    await writeFile(join(copy, MANIFEST), JSON.stringify(manifest, null, 2));

    const draft = join(scratch, "archive");
    const archive = create({ cwd: copy, strict: true }, await readdir(copy));
    await pipeline(archive, createGzip({ level: 1 }), createWriteStream(draft, { mode: 0o600 }), { signal });
    if (!(await publish(draft, path))) throw taken(path);
    return manifest;
  } catch (cause) {
    if (cause instanceof AtnError) throw cause;
    throw new AtnError("unavailable", `Cannot write the backup ${path}: ${messageOf(cause)}.`, { cause });
  } finally {
    if (scratch) await rm(scratch, { recursive: true, force: true });
  }
}

async function checkTarget(home: string, path: string): Promise<void> {
  if (await lstat(path).catch(() => undefined)) throw taken(path);
  if (!statOf(dirname(path))?.isDirectory()) throw new AtnError("missing", `There is no folder ${dirname(path)}.`);
  const folder = await realpath(dirname(path));
  for (const name of SAVED.filter((name) => existsSync(join(home, name)))) {
    if (isInside(folder, await realpath(join(home, name)))) {
      throw new AtnError(
        "invalid",
        `A backup cannot go in the home's ${name}/, since that folder is backed up. Choose another place.`,
      );
    }
  }
}

function taken(path: string): AtnError {
  return new AtnError("refused", `${path} already exists. Choose another name, or give a folder for a dated one.`);
}

/**
 * The store says who wrote each agent file, so the two must be of the same moment: a file that the store had never
 * heard of would be restored as the owner's own.
 */
async function copyHome(
  home: string,
  copy: string,
  hasStore: boolean,
  signal: AbortSignal,
): Promise<Manifest["links"]> {
  for (let tries = 0; tries < TRIES; tries++) {
    await rm(copy, { recursive: true, force: true });
    await mkdir(copy);
    const before = stateOfDefinitions(home);
    const links: Manifest["links"] = {};
    for (const name of SAVED) await copyEntry({ home, copy, links, signal }, name);
    const snapshot: Snapshot | undefined = hasStore ? openSnapshot(storePath(home)) : undefined;
    try {
      if (stateOfDefinitions(home) === before) {
        await snapshot?.saveAs(storePath(copy));
        return links;
      }
    } finally {
      snapshot?.close();
    }
    await sleep(RETRY_MS, undefined, { signal });
  }
  throw new AtnError("unavailable", `The agent files changed during each of ${TRIES} tries to copy them. Try again.`);
}

function stateOfDefinitions(home: string): string {
  return definitionsIn(home)
    .map((path) => `${path} ${statOf(join(home, path))?.ctimeMs}`)
    .join("\n");
}

interface Copying {
  home: string;
  copy: string;
  links: Manifest["links"];
  signal: AbortSignal;
}

async function copyEntry(copying: Copying, path: string): Promise<void> {
  const { home, copy, links, signal } = copying;
  const [from, to] = [join(home, path), join(copy, path)];
  signal.throwIfAborted();
  try {
    const stats = await (isDefinition(path) ? stat : lstat)(from);
    if (stats.isSymbolicLink()) links[path] = await readlink(from);
    else if (stats.isFile()) await cp(from, to, { dereference: true, preserveTimestamps: true });
    else if (stats.isDirectory()) {
      await mkdir(to);
      for (const name of await readdir(from)) await copyEntry(copying, `${path}/${name}`);
    }
  } catch (error) {
    // A script may delete its own files at any time.
    if (codeOf(error) !== "ENOENT") throw error;
  }
}

/** Only the owner can put a link in these places, so it is followed. One further down may be an agent's, to anywhere. */
function isDefinition(path: string): boolean {
  const parts = path.split("/");
  return parts.length <= 2 || (parts.length === 3 && parts[0] === AGENTS && DEFINITION_NAMES.includes(basename(path)));
}
