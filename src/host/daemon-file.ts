/** `daemon.json`, where a host says how to reach it. The file outlives the host, and keeps the token for the next. */
import { randomBytes } from "node:crypto";
import { readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { AtnError, messageOf } from "../core/errors.ts";

const Key = z.string().regex(/^[!-~]{16,}$/);

const DaemonFile = z.object({
  url: z.url({ protocol: /^http$/ }),
  token: Key,
  pid: z.number().int().positive(),
  /** False for a command that hosts only until its work is done. */
  daemon: z.boolean(),
  /** What commands send in place of the token. It dies with the host, so a stranger on its port gains nothing. */
  pass: Key,
  /** What the host answers with, which a stranger cannot. */
  proof: Key,
});
export type DaemonFile = z.infer<typeof DaemonFile>;

export function newKey(): string {
  return randomBytes(32).toString("hex");
}

/** A copy of a home has the file too, and must not lead its commands to the original's host. */
export function readDaemonFile(home: string): DaemonFile | undefined {
  return DaemonFile.extend({ folder: z.literal(identityOf(home)) }).safeParse(contentOf(home)).data;
}

function identityOf(folder: string): string {
  const { dev, ino } = statSync(folder, { bigint: true });
  return `${dev}:${ino}`;
}

export function readToken(home: string): string | undefined {
  return DaemonFile.pick({ token: true }).safeParse(contentOf(home)).data?.token;
}

function contentOf(home: string): unknown {
  try {
    return JSON.parse(readFileSync(join(home, "daemon.json"), "utf8"));
  } catch {
    return undefined;
  }
}

/** Only the holder of the lock may. */
export function writeDaemonFile(home: string, content: DaemonFile): void {
  const path = join(home, "daemon.json");
  const draft = `${path}.tmp`;
  try {
    rmSync(draft, { force: true });
    const text = JSON.stringify({ ...content, folder: identityOf(home) }, null, 2);
    writeFileSync(draft, `${text}\n`, { mode: 0o600, flush: true });
    renameSync(draft, path);
  } catch (cause) {
    throw new AtnError("unavailable", `Cannot write ${path}: ${messageOf(cause)}`, { cause });
  }
}
