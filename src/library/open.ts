import { mkdtemp, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import type { AtnError } from "../core/errors.ts";
import type { Problem } from "../definitions/problem.ts";
import { sqliteBackend } from "../runtime/backend.ts";
import type { Client } from "../runtime/client.ts";
import { openRuntime, type RuntimeOptions } from "../runtime/runtime.ts";
import type { AtnOptions } from "./options.ts";

export interface Hosted extends Client {
  problems: Problem[];
  address?: { url: string; token: string } | undefined;
}

export interface Hosting extends Pick<AtnOptions, "home" | "serve"> {
  env: RuntimeOptions["env"];
  parts: Pick<RuntimeOptions, "settings" | "readSettings" | "agents" | "tools" | "models">;
  canAsk(): boolean;
  onNotice(text: string): void;
}

/** With no home, the store is in memory, and files go in a temporary folder that ends with it. */
export async function open(hosting: Hosting): Promise<Hosted> {
  if (hosting.home) return inHome(resolve(hosting.home), hosting);
  const home = await realpath(await mkdtemp(join(tmpdir(), "atn-")));
  const remove = () => rm(home, { recursive: true, force: true });
  try {
    const hosted = await (hosting.serve ? inHome(home, hosting) : inMemory(home, hosting));
    return { ...hosted, close: () => hosted.close().finally(remove) };
  } catch (error) {
    await remove();
    throw error;
  }
}

/** It takes the home's lock and serves its API, so that commands can attach. */
async function inHome(home: string, { env, serve, parts, canAsk, onNotice }: Hosting): Promise<Hosted> {
  const { openSession } = await import("../host/session.ts");
  return openSession({
    ...{ home, env, runtime: parts, onNotice, onFault: ({ message }: AtnError) => onNotice(message) },
    mode: serve ? "daemon" : "work",
    address: typeof serve === "object" ? serve : {},
    get canAsk() {
      return canAsk();
    },
  });
}

async function inMemory(home: string, { env, parts, canAsk, onNotice }: Hosting): Promise<Hosted> {
  const backend = parts.settings.config.database ? undefined : await sqliteBackend(":memory:");
  const runtime = await openRuntime({ home, env, backend, ...parts });
  await runtime.host({ daemon: true, canAsk, onFault: ({ message }) => onNotice(message) });
  return runtime;
}
