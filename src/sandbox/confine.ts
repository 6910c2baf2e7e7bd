/**
 * Runs one command in sandbox-runtime. It uses the library's parts and not its manager, which has one proxy and one
 * working folder for the whole process, takes over SIGINT and SIGTERM, and starts a relay that outlives `kill -9`.
 */

import { closeSync, existsSync, fstatSync, statSync } from "node:fs";
import { mkdtemp, rm, unlink, writeFile } from "node:fs/promises";
import { basename, delimiter, dirname, join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { getApplySeccompBinaryPath } from "@anthropic-ai/sandbox-runtime/dist/sandbox/generate-seccomp-filter.js";
import * as linux from "@anthropic-ai/sandbox-runtime/dist/sandbox/linux-sandbox-utils.js";
import { quote } from "@anthropic-ai/sandbox-runtime/dist/utils/shell-quote.js";
import { AtnError } from "../core/errors.ts";
import { isInside } from "../core/places.ts";
import { gitDefaults, insideSandbox } from "./inside.ts";
import { loopbackScript, missedServers } from "./loopback.ts";
import { openExactly } from "./open.ts";
import { bash, type Run, runProcess } from "./process.ts";
import { findProgram, SYSTEM } from "./programs.ts";
import { type Gate, openGate } from "./proxy.ts";
import { mayRead, mayWrite, type Reach } from "./reach.ts";
import { smallFile } from "./repository.ts";
import { scratchIn } from "./scratch.ts";
import { joinNetwork } from "./shared-network.ts";
import type { CommandResult, Policy } from "./workspace.ts";

const PATH = SYSTEM.join(delimiter);

export interface Cell {
  agentId: string;
  /** The agent's folder among the temporary files. */
  folder: string;
  reach: Reach;
  network: string[];
  mayConnect?: Policy["mayConnect"];
  loopback?: Policy["loopback"];
  /** Whether another agent could put a link in place of the workspace. */
  isMovable?: boolean;
}

export async function runConfined(command: string, cell: Cell, run: Run): Promise<CommandResult> {
  const { agentId, reach, network } = cell;
  const scratch = scratchIn(cell.folder);
  const launch = await mkdtemp(join(cell.folder, "run-"));
  const report = join(scratch, `.${basename(launch)}`);
  let gate: Gate | undefined;
  try {
    const [script, gitConfig] = [join(launch, "start"), join(launch, "gitconfig")];
    await writeFile(gitConfig, gitDefaults(agentId));
    // The agent's variables take effect only inside: BASH_ENV or LD_PRELOAD could name a file in the workspace.
    const env = insideSandbox(run.env, { scratch, gitConfig, network });
    const shared = cell.loopback && process.platform === "linux" ? await joinNetwork(cell.loopback) : undefined;
    const setup = [...mountCheck(cell), ...loopbackScript(network, report, shared?.proxyPort)];
    await writeFile(script, startScript(command, env, setup));
    gate = await openGate(join(launch, "gate"), cell, run.env);
    const line = await wrap(`. ${quote([script])}`, { ...reach, shown: [...reach.shown, launch] }, gate, launch);
    const result = await runProcess(bash(`exec ${shared?.enter(line) ?? line}`), { ...run, env: { PATH } }).finally(
      () => linux.cleanupBwrapMountPoints(),
    );
    const missed = missedServers(smallFile(report), [command, result.stdout, result.stderr].join("\n"), network);
    return { ...result, blockedHosts: [...new Set([...gate.blockedHosts, ...missed])] };
  } finally {
    gate?.close();
    await Promise.all([rm(launch, { recursive: true, force: true }), unlink(report).catch(() => {})]);
  }
}

/** Bubblewrap mounts by name and follows links, so the shell first makes sure of what was mounted, and where. */
function mountCheck({ reach: { root, writable }, isMovable }: Cell): string[] {
  if (!isMovable || !writable.includes(root) || process.platform !== "linux") return [];
  const descriptor = openExactly(root);
  const { dev, ino } = fstatSync(descriptor, { bigint: true });
  closeSync(descriptor);
  const mountOf = (folder: string) => `"$(grep mnt_id /proc/self/fdinfo/0 <${folder})"`;
  const isRight = `[[ -w . && "$(stat -c %d:%i .)" == ${dev}:${ino} && ${mountOf(".")} != ${mountOf("..")} ]]`;
  const complaint = "The workspace was moved as the command began, or is read-only. Nothing ran.";
  return [`(cd -P ${quote([root])} && ${isRight}) || { echo ${quote([complaint])} >&3; exit 1; }`];
}

function startScript(command: string, env: Run["env"], setup: string[]): string {
  const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  const words = ["env", ...variables, findProgram("bash") ?? "bash", ...bash(command).slice(1)];
  // Only the command keeps standard error, or this shell would print all these words when a signal ends it.
  const lines = ["exec 3>&2 2>/dev/null", ...setup, `(exec ${quote(words)} 2>&3 3>&-)`];
  if (!words.some((word) => word.includes("\0"))) return `${lines.join("\n")}\n`;
  throw new AtnError("invalid", "The command or its environment holds a NUL character. Take it out.");
}

async function wrap(command: string, reach: Reach, gate: Gate, launch: string): Promise<string> {
  const { hidden, shown, writable, sealed } = reach;
  const isLinux = process.platform === "linux";
  // What is missing cannot be hidden, but it must not be made.
  const missing = hidden.filter((path) => !existsSync(path) && writable.some((folder) => isInside(path, folder)));
  // On Linux, a path beneath a missing folder has an empty folder, not a file, hold its place.
  const guarded = [...sealed, ...missing].map((path) =>
    isLinux && path.endsWith("/") && !existsSync(path) ? `${path}none` : bare(path),
  );
  const options = {
    command,
    binShell: findProgram("bash"),
    needsNetworkRestriction: true,
    ...gate.route,
    readConfig: { denyOnly: [], literalDenyOnly: hidden.map(bare), literalAllowWithinDeny: shown.filter(existsSync) },
    writeConfig: {
      allowOnly: ["/dev/stdout", "/dev/stderr", "/dev/null", "/dev/tty", "/dev/dtracehelper"],
      literalAllowOnly: writable,
      denyWithinAllow: [],
      literalDenyWithinAllow: guarded,
      // Here this only drops the library's own list, which is for the host's folder and litters it with empty files.
      allowByDefault: true as const,
    },
  };
  if (isLinux) {
    // Without it the library would go on, and leave sockets such as Docker's open.
    if (!getApplySeccompBinaryPath()) {
      throw new AtnError("unavailable", `The sandbox has no filter for Unix sockets on ${process.arch}.`);
    }
    const programs = { bwrapPath: findProgram("bwrap"), socatPath: findProgram("socat") };
    const maskedFileBinds = await blanks(reach, launch);
    const wrapped = await withSystemPath(() =>
      linux.wrapCommandWithSandboxLinux({ ...options, ...programs, maskedFileBinds }),
    );
    // It has a session of its own already, with no terminal. In a second one it could outlive a kill that came as it started.
    return wrapped.replace(" --new-session ", " ");
  }
  const macos = await import("@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js");
  return withSystemPath(async () => macos.wrapCommandWithSandboxMacOS(options));
}

/** Blank files to show for hidden and missing ones. The library's own cannot be opened, and that stops git and others. */
async function blanks(reach: Reach, launch: string): Promise<{ realPath: string; fakePath: string }[]> {
  const [empty, maven] = [join(launch, "empty"), join(launch, "maven")];
  await Promise.all([writeFile(empty, ""), writeFile(maven, "<settings/>")]);
  const isHeld = (path: string) => !existsSync(path) && existsSync(dirname(path)) && mayWrite(reach, dirname(path));
  const isMasked = (path: string) => existsSync(path) && statSync(path).isFile() && mayRead(reach, dirname(path));
  return [...reach.hidden.filter(isMasked), ...[...reach.hidden, ...reach.sealed].filter(isHeld)]
    .filter((path) => !path.endsWith("/"))
    .map((realPath) => ({ realPath, fakePath: realPath.endsWith("/settings.xml") ? maven : empty }));
}

/** The library runs `which` on the host, and under `npx` an agent could have put one first on PATH. */
async function withSystemPath(work: () => Promise<string>): Promise<string> {
  // `work` waits for no I/O, so in a turn of its own nothing else sees the change.
  await setImmediate();
  const before = process.env.PATH ?? PATH;
  process.env.PATH = `${PATH}${delimiter}${before}`;
  return work().finally(() => {
    process.env.PATH = before;
  });
}

function bare(path: string): string {
  return path.replace(/(?<=.)\/$/, "");
}
