import { type ChildProcess, type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { statSync } from "node:fs";
import { constants } from "node:os";
import type { Writable } from "node:stream";
import type { Environment } from "../core/config.ts";
import { AtnError, messageOf } from "../core/errors.ts";
import { systemClock, timeout } from "../system/clock.ts";
import { boundedOutput } from "./output.ts";
import { findProgram } from "./programs.ts";
import { type Relayed, readRelay } from "./relay.ts";
import { cleaning } from "./terminal.ts";
import type { Command, CommandResult } from "./workspace.ts";

/** How long a group has between SIGTERM and SIGKILL. */
const GRACE_MS = 1000;
/** How long the relays have after a program's exit. Only one that has been tampered with takes so long. */
const RELAY_MS = 60_000;

// Only the host holds the other end of descriptor 3, so `read` returns when the host dies, however it dies.
const watch = (first = "") =>
  `{ ${first} exec 4>&- 5>&-; read -r -u 3; kill -KILL 0; } </dev/null 4>&1 5>&2 >/dev/null 2>&1 & exec 3<&-`;

// Before that, a command's watcher takes the mark of `relay.ts` from the host, and writes it to the relays on 4 and 5.
// A write fails if the command has left the pipe full and non-blocking.
const WRITE_MARK = 'for try in {1..20}; do printf %s "$REPLY" >&$relay && break; command -p sleep 0.05; done';
const sendMark = (relays: string) => `trap '' PIPE; read -r -u 3 && for relay in ${relays}; do ${WRITE_MARK}; done;`;

// Node's pipes are sockets, which Linux refuses to open as /dev/stdin or /dev/stderr. These make real pipes of them.
const RELAY_IN = "exec < <(command -p cat 2>/dev/null)";
const RELAY_OUT = "exec > >(command -p cat 2>/dev/null)";
const RELAY_ERROR = "exec 2> >(command -p cat >&2 2>/dev/null)";

/** When memory runs out, Linux ends the process with the highest score: a command, then a server, and ATN last. */
const oomScore = (score: number) => `{ echo ${score} >/proc/self/oom_score_adj; } 2>/dev/null`;

interface ProcessSetting {
  cwd?: string;
  env: Environment;
}

/**
 * Starts a long-lived program in a process group of its own, which ends when the program or this process does.
 * A program that does not exist exits with 127, and says so on standard error.
 */
export function spawnTethered(command: string, args: string[], place: ProcessSetting): ChildProcessWithoutNullStreams {
  const child = start([command, ...args], [watch(), oomScore(500)], place);
  child.once("exit", () => signalGroup(child, "SIGKILL"));
  return child;
}

/** Ends a process that `spawnTethered` started, and its group: by SIGTERM, and after a second by SIGKILL. */
export async function endTethered(child: ChildProcess): Promise<void> {
  if (child.pid === undefined || child.exitCode !== null || child.signalCode !== null) return;
  const timer = setTimeout(signalGroup, GRACE_MS, child, "SIGKILL");
  signalGroup(child, "SIGTERM");
  await once(child, "exit");
  clearTimeout(timer);
}

export type Run = Omit<Command, "command" | "cwd" | "env"> & ProcessSetting;

/** Runs a program to its end, with exactly the environment given, and then ends whatever it left behind. */
export async function runProcess(argv: string[], run: Run): Promise<CommandResult> {
  run.signal.throwIfAborted();
  const relays = [run.stdin ? RELAY_IN : "exec </dev/null", RELAY_OUT, run.mergeOutput ? "exec 2>&1" : RELAY_ERROR];
  const child = start(argv, [...relays, watch(sendMark(run.mergeOutput ? "4" : "4 5")), oomScore(1000)], run);
  if (child.pid === undefined) throw cannotStart((await once(child, "error"))[0]);

  const collect = () => (run.cleanOutput ? cleaning(boundedOutput(run.maxBytes)) : boundedOutput(run.maxBytes));
  const [stdout, stderr] = [collect(), collect()];
  const outputs = [readRelay(child.stdout, stdout.add), readRelay(child.stderr, stderr.add)];
  child.stdin.end(run.stdin);
  run.onStart?.(() => stdout.read().text);

  let timedOut = false;
  let cancelKill: (() => void) | undefined;
  const killSoon = (): void => {
    cancelKill ??= timeout(systemClock, GRACE_MS, () => signalGroup(child, "SIGKILL"));
  };
  const end = (): void => {
    signalGroup(child, "SIGTERM");
    killSoon();
  };
  const expire = (): void => {
    if (child.exitCode !== null || child.signalCode !== null) return;
    timedOut = true;
    end();
  };
  // Timers fire before Node hears of an exit, so an exit that is already due gets its turn first.
  const cancelTimeout = timeout(systemClock, run.timeoutMs, () => setImmediate(expire));
  run.signal.addEventListener("abort", end);

  const [code, signal] = (await once(child, "exit")) as [number | null, NodeJS.Signals];
  cancelTimeout();
  signalGroup(child, "SIGTERM");
  const cancelWait = timeout(systemClock, RELAY_MS, killSoon);
  await untilRelayed(child, run.mergeOutput ? outputs.slice(0, 1) : outputs);
  cancelWait();
  run.signal.removeEventListener("abort", end);
  killSoon();
  await Promise.all(outputs.map(({ closed }) => closed));
  cancelKill?.();
  signalGroup(child, "SIGKILL");

  run.signal.throwIfAborted();
  const [out, error] = [stdout.read(), stderr.read()];
  const exitCode = code ?? 128 + constants.signals[signal];
  return { stdout: out.text, stderr: error.text, exitCode, timedOut, cut: out.cut || error.cut, blockedHosts: [] };
}

async function untilRelayed(child: ChildProcess, outputs: Relayed[]): Promise<void> {
  const mark = randomUUID();
  const arrived = outputs.map(({ until }) => until(mark));
  // The watcher is gone if the program killed its whole group, and then so are the relays.
  (child.stdio[3] as Writable).on("error", () => {}).write(`${mark}\n`);
  await Promise.all(arrived);
}

/** Runs one of the machine's own programs for ATN's own ends. */
export function runProgram(name: string, args: string[], place: ProcessSetting): Promise<CommandResult> {
  const program = findProgram(name);
  if (!program) throw new AtnError("unavailable", `ATN needs ${name} for this, and cannot find it. Install it.`);
  const limits = { timeoutMs: 10 * 60_000, maxBytes: 256 * 1024 * 1024, signal: new AbortController().signal };
  return runProcess([program, ...args], { ...place, ...limits });
}

/** The arguments that run a shell command. Without `--norc`, bash may take itself for a remote shell. */
export function bash(command: string): string[] {
  return ["bash", "--norc", "-c", command];
}

function requireFolder(cwd: string): void {
  if (statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) return;
  throw new AtnError("missing", `Cannot run a command in ${cwd}: there is no such folder. Create it, or use another.`);
}

function start(argv: string[], setup: string[], { cwd, env }: ProcessSetting): ChildProcessWithoutNullStreams {
  if (cwd !== undefined) requireFolder(cwd);
  // The watcher and the relays ignore SIGTERM, so that they outlast the program's last words.
  const wrapper = ["trap '' TERM", ...setup, "trap - TERM", 'exec -- "$@"'].join("\n");
  try {
    const child = spawn(findProgram("bash") ?? "bash", ["--norc", "-c", wrapper, "atn", ...argv], {
      cwd,
      env,
      detached: true,
      stdio: ["pipe", "pipe", "pipe", "pipe"],
    });
    // A program is free to exit without reading its input.
    child.stdin?.on("error", () => {});
    return child as ChildProcessWithoutNullStreams;
  } catch (error) {
    throw cannotStart(error);
  }
}

function cannotStart(cause: unknown): AtnError {
  const { code } = cause as NodeJS.ErrnoException;
  if (code === "E2BIG") {
    return new AtnError("too_large", "The command is too long to run. Put it in a file, and run that.", { cause });
  }
  if (code === "ERR_INVALID_ARG_VALUE") {
    return new AtnError("invalid", "The command or its environment holds a NUL character. Take it out.");
  }
  return new AtnError("unavailable", `Cannot start bash, which runs every command: ${messageOf(cause)}`, { cause });
}

function signalGroup({ pid }: ChildProcess, signal: NodeJS.Signals): void {
  try {
    if (pid !== undefined) process.kill(-pid, signal);
  } catch {
    // The group has ended already.
  }
}
