/** One run of the Claude Agent SDK's process: sealed off from the user's own Claude, and ended before this returns. */

import type { ChildProcess } from "node:child_process";
import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import type { Environment } from "../../core/config.ts";
import { messageOf } from "../../core/errors.ts";
import { endTethered, spawnTethered } from "../../sandbox/process.ts";
import { abortable } from "../../system/abortable.ts";
import type { Link } from "../chain.ts";
import { ProviderError } from "../model.ts";
import type { Block, Message, Sdk } from "./messages.ts";

export interface Setup extends Link {
  /** The URL of the SDK's module. */
  sdk: string;
  /** The SDK's home, config folder and working folder. */
  folder: string;
  /** The host's. */
  env: Environment;
}

export interface Launch {
  system: string;
  content: Block[];
  maxTokens: number;
  /** More of the options of `query`. */
  options: Record<string, unknown>;
  signal: AbortSignal;
}

interface Spawn {
  command: string;
  args: string[];
  cwd: string;
  env: Environment;
}

/** All that the SDK gets of the host's environment. */
const NETWORK = /^((https?|no)_proxy|NODE_EXTRA_CA_CERTS)$/i;

const SWITCHES = {
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
  DISABLE_TELEMETRY: "1",
  CLAUDE_CODE_SKIP_MCP_DEBUG_LOG_FILES: "1",
  // Retries, fallback and compaction are the engine's.
  CLAUDE_CODE_MAX_RETRIES: "0",
  CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK: "1",
  CLAUDE_CODE_DISABLE_REFUSAL_FALLBACK: "1",
  CLAUDE_CODE_DISABLE_MODEL_ACCESS_FALLBACK: "1",
  DISABLE_COMPACT: "1",
  // It would tell the model of its own folder, memory and background tasks, none of which the agent has.
  CLAUDE_CODE_DISABLE_ENVIRONMENT_INFO: "1",
  CLAUDE_CODE_DISABLE_ATTACHMENTS: "1",
  CLAUDE_CODE_DISABLE_AUTO_MEMORY: "1",
  CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: "1",
  CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS: "1",
  // ATN's tools are shown whole, under their own names.
  CLAUDE_AGENT_SDK_MCP_NO_PREFIX: "1",
  CLAUDE_CODE_MAX_MCP_DESCRIPTION_LENGTH: "100000",
  ENABLE_TOOL_SEARCH: "false",
};

function environmentOf({ entry, folder, env }: Setup, maxTokens: number): Environment {
  const { api_key, base_url = "", headers = {} } = entry;
  return {
    ...Object.fromEntries(Object.entries(env).filter(([name]) => NETWORK.test(name))),
    no_proxy: `localhost,127.0.0.1,::1,${env.no_proxy || env.NO_PROXY || ""}`,
    ...SWITCHES,
    HOME: folder,
    CLAUDE_CONFIG_DIR: folder,
    CLAUDE_CODE_MAX_OUTPUT_TOKENS: String(maxTokens),
    // With no key at all, the SDK would look for a login.
    ANTHROPIC_API_KEY: api_key || "none",
    ANTHROPIC_BASE_URL: base_url.replace(/\/*(\/v1(\/messages)?)?\/*$/, ""),
    ANTHROPIC_CUSTOM_HEADERS: Object.entries(headers)
      .map(([name, value]) => `${name}: ${value.trim()}`)
      .join("\n"),
  };
}

/** The SDK's messages, until the caller has heard enough. */
export async function* runSdk(setup: Setup, launch: Launch): AsyncGenerator<Message, never> {
  const { content, signal } = launch;
  // It leaves a folder among its temporary files each time that it is ended.
  const temporary = join(setup.folder, "tmp", crypto.randomUUID());
  const message = { type: "user", message: { role: "user", content }, parent_tool_use_id: null };
  let query: ReturnType<Sdk["query"]> | undefined;
  let child: ChildProcess | undefined;
  let stderr = "";
  let hasStarted = false;

  function spawnClaudeCodeProcess({ command, args, cwd, env }: Spawn): ChildProcess {
    child = spawnTethered(command, args, { cwd, env: { ...env, CLAUDE_CODE_TMPDIR: temporary } });
    child.stderr?.setEncoding("utf8").on("data", (text) => (stderr = (stderr + text).slice(-400)));
    return child;
  }

  try {
    const sdk: Sdk = await import(setup.sdk);
    await mkdir(temporary, { recursive: true, mode: 0o700 });
    signal.throwIfAborted();
    query = sdk.query({
      // The input stays open, as the SDK hears of ATN's tools through it.
      prompt: new ReadableStream({ start: (input) => input.enqueue(message) }),
      options: { ...optionsOf(setup, launch), spawnClaudeCodeProcess },
    });
    for (;;) {
      // The SDK's own abort gives its process two seconds more, in which a reply goes on being billed.
      const { value, done } = await abortable(query.next(), signal);
      if (done) throw new Error("it ended without a reply");
      hasStarted ||= value.type === "system" && value.subtype === "init";
      yield value;
    }
  } catch (error) {
    signal.throwIfAborted();
    const said = `the Claude Agent SDK failed: ${messageOf(error)} ${stderr}`.trim();
    // One that cannot even start will not do so if it is tried again.
    throw new ProviderError(hasStarted ? "outage" : "refused", said, { billable: hasStarted });
  } finally {
    // On SIGTERM it writes its conversation out. Closing it first would make it answer the calls that it holds.
    if (child) await endTethered(child);
    query?.close();
    // A folder that will not go is no reason to lose the reply.
    await rm(temporary, { recursive: true, force: true }).catch(() => {});
  }
}

function optionsOf(setup: Setup, { system, maxTokens, options }: Launch): Record<string, unknown> {
  return {
    model: setup.id,
    cwd: setup.folder,
    env: environmentOf(setup, maxTokens),
    systemPrompt: { type: "custom", prompt: system.toWellFormed(), snapshot: false },
    settingSources: [],
    strictMcpConfig: true,
    permissionMode: "default",
    // Or else "@path" in a message would attach that file, and "/name" would be a command.
    verbatimPrompts: true,
    // Or else it asks a model for one.
    title: "ATN",
    includePartialMessages: true,
    maxTurns: 1,
    ...options,
  };
}
