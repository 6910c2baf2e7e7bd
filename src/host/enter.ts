/** Getting into a home: by its lock if that can be had, or else through the host that holds it. */
import { setTimeout as sleep } from "node:timers/promises";
import { AtnError } from "../core/errors.ts";
import { type DaemonFile, readDaemonFile } from "./daemon-file.ts";
import { queueForLock, type Release } from "./lock.ts";
import { remoteClient } from "./remote.ts";
import type { SessionOptions } from "./types.ts";

const RETRY_MS = 25;
const ANSWER_MS = 3000;
const QUIET_MS = 2000;
const PATIENCE_MS = 60_000;
/** A daemon may wait for hours, and need not ask forty times a second. */
const SLOW_RETRY_MS = 250;

export type WayIn = { release: Release } | { host: DaemonFile };

export async function enter({ home, mode, runtime, signal, onNotice }: SessionOptions): Promise<WayIn> {
  const queue = queueForLock(home, mode === "store" ? "shared" : "exclusive");
  let heardAt = performance.now();
  let hasTold = false;

  function tell(text: string): void {
    if (!hasTold) onNotice?.(text);
    hasTold = true;
  }

  try {
    for (;;) {
      signal?.throwIfAborted();
      const release = queue.take();
      const file = readDaemonFile(home);
      // A process loses a POSIX lock when it closes any handle on the file, as an agent's search of the home would.
      const host = file && (!release || isAlive(file.pid)) && (await answers(file)) ? file : undefined;
      if (release && !host) return { release };
      release?.();

      if (host) {
        if (runtime || (mode === "daemon" && host.daemon)) throw taken(home, host);
        if (mode !== "daemon") return { host };
        tell(`Waiting for process ${host.pid} to finish.`);
        heardAt = performance.now();
      }
      const silence = performance.now() - heardAt;
      if (silence > QUIET_MS) tell(`Waiting for ${holderOf(file)}, which has locked ${home}.`);
      if (silence > PATIENCE_MS && mode !== "daemon") {
        const advice = "If you suspended it with Ctrl-Z, resume it with `fg`. Otherwise end that process.";
        throw new AtnError("unavailable", `${home} is locked by ${holderOf(file)}, which does not answer. ${advice}`);
      }
      await sleep(host ? SLOW_RETRY_MS : RETRY_MS);
    }
  } finally {
    queue.leave();
  }
}

async function answers(file: DaemonFile): Promise<boolean> {
  const client = remoteClient(file);
  return client.answers(AbortSignal.timeout(ANSWER_MS)).finally(client.close);
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

function holderOf(file: DaemonFile | undefined): string {
  return file && isAlive(file.pid) ? `process ${file.pid}` : "another atn command";
}

function taken(home: string, { pid, url, daemon }: DaemonFile): AtnError {
  const who = daemon ? `A daemon (process ${pid}, at ${url})` : `Process ${pid}`;
  return new AtnError("refused", `${who} already hosts ${home}. Stop it, or use another home.`);
}
