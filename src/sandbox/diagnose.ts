import { mkdtemp, rm } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "../core/errors.ts";
import { findProgram } from "./programs.ts";
import { privateFolder } from "./scratch.ts";

export interface Diagnosis {
  ok: boolean;
  problem?: string;
  fix?: string;
}

const PACKAGES = { bwrap: "bubblewrap", socat: "socat" };
const NAMESPACES =
  "The sandbox needs user namespaces. On Ubuntu 24.04 and later, run " +
  "`sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`. If a container already isolates ATN, " +
  "set `sandbox: false` in config.yaml.";

/** Whether commands can be confined on this machine, found by confining one. */
export async function diagnose(): Promise<Diagnosis> {
  const { platform } = process;
  if (platform !== "linux" && platform !== "darwin") {
    return { ok: false, problem: `There is no sandbox for ${platform}.`, fix: "Run ATN on Linux, WSL 2 or macOS." };
  }
  const needed = platform === "linux" ? Object.entries(PACKAGES) : [];
  const missing = needed.filter(([program]) => !findProgram(program)).map(([, name]) => name);
  if (missing.length > 0) {
    const fix = `Run \`sudo apt install ${missing.join(" ")}\`, or the like for your system.`;
    return { ok: false, problem: `The sandbox needs ${missing.join(" and ")}.`, fix };
  }
  const failure = await probe().catch(messageOf);
  if (failure === undefined) return { ok: true };
  const fix = /namespace|permi|uid.map/i.test(failure) && platform === "linux" ? NAMESPACES : undefined;
  return {
    ok: false,
    problem: `The sandbox does not start: ${failure}`,
    fix: fix ?? "Until that is mended, approve each command, or set `sandbox: false` in config.yaml.",
  };
}

async function probe(): Promise<string | undefined> {
  const { runConfined } = await import("./confine.ts");
  const folder = await mkdtemp(join(privateFolder(process.env), "probe-"));
  try {
    const reach = { root: folder, hidden: [], shown: [], writable: [], sealed: [] };
    const { exitCode, stderr } = await runConfined(
      "! mkdir written 2>/dev/null",
      { agentId: "probe", folder, reach, network: [] },
      { cwd: folder, env: {}, timeoutMs: 60_000, maxBytes: 1000, signal: new AbortController().signal },
    );
    return exitCode === 0 ? undefined : stderr.trim().split("\n")[0] || `a trial command exited with ${exitCode}.`;
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
