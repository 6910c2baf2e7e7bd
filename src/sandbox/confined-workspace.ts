import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import type { Environment } from "../core/config.ts";
import { AtnError } from "../core/errors.ts";
import { isInside } from "../core/places.ts";
import { explain } from "./explain.ts";
import { destination } from "./links.ts";
import { bash, runProcess } from "./process.ts";
import { isInGit, isSubfolder, type Machine, mayRead, mayWrite, type Reach, reachOf } from "./reach.ts";
import { agentFolder, privateFolder, scratchIn } from "./scratch.ts";
import { forShell } from "./shell-reach.ts";
import { planTidy } from "./tidy.ts";
import type { Command, CommandResult, Confinement, Policy, Workspace } from "./workspace.ts";

const LONGEST_PATH = 4096;
/** The file tools run in the host, whose memory and environment are here. The last two are macOS's other ways to any file. */
const SYSTEM_VIEWS = ["/proc", "/dev", "/System/Volumes", "/.vol"];
const PRIVATE = "credentials and ATN's own files are kept from agents. Ask the owner for what you need";
const PROTECTED = "git's own files and the user's settings are protected. Use git's commands, or ask the owner";

export interface Host {
  home: string;
  env: Environment;
  hiddenPaths: string[];
  /** The environment of an agent's commands. */
  agentEnv(): Environment;
  confinement(): Promise<Confinement>;
}

export function confinedWorkspace(policy: Policy, host: Host): Workspace {
  const { home, env, hiddenPaths, agentEnv, confinement } = host;
  const { agentId, network } = policy;
  const userHome = env.HOME || homedir();
  const folder = () => agentFolder(env, home, agentId);
  const machine = (): Machine => ({
    home: destination(home),
    userHome,
    temporary: privateFolder(env),
    hidden: hiddenPaths.map((path) => destination(path)),
  });
  let known: Reach | undefined;

  function survey(): Reach {
    known = reachOf(policy, scratchIn(folder()), machine());
    return known;
  }

  function locate(path: string, { root }: Reach): string {
    if (path.length > LONGEST_PATH || path.includes("\0")) {
      throw new AtnError("invalid", `A path has at most ${LONGEST_PATH} characters, and no NUL. Give another.`);
    }
    return destination(
      resolve(
        root,
        path.replace(/^~(?=$|\/)/, () => userHome),
      ),
    );
  }

  async function run(command: Command, mayRetry = true): Promise<CommandResult> {
    const isConfined = (await confinement()) === "on";
    const plain = survey();
    const cwd = locate(command.cwd ?? ".", plain);
    const settings = { ...command, cwd, env: { ...agentEnv(), ...command.env } };
    if (!isConfined) return runProcess(bash(command.command), settings);

    const [{ runConfined }, reach] = await Promise.all([import("./confine.ts"), forShell(plain, machine())]);
    const cell = {
      agentId,
      folder: folder(),
      reach,
      network,
      mayConnect: policy.mayConnect,
      loopback: policy.loopback,
      isMovable: isSubfolder(policy),
    };
    const mounted = [...reach.shown, ...reach.sealed].filter(existsSync);
    // What is written in a hidden folder is lost.
    const isHidden = !mayRead(reach, cwd);
    if (isHidden) settings.cwd = scratchIn(cell.folder);
    const notice = isHidden ? 'echo "[The workspace is a private folder, so this runs in $TMPDIR]" >&2; ' : "";
    const tidy = await planTidy(home, reach.before);
    let disarmed: string[] = [];
    const result = await runConfined(notice + command.command, cell, settings).finally(async () => {
      disarmed = await tidy();
    });
    // The sandbox does not start if a path goes just before, as when a child's worktree is dropped.
    const neverBegan = result.exitCode === 1 && /^bwrap: Can't [^\n]*\n$/.test(result.stdout + result.stderr);
    if (mayRetry && neverBegan && !mounted.every(existsSync)) return run(command, false);

    const errors = command.mergeOutput ? "stdout" : "stderr";
    const explanation = neverBegan ? undefined : explain(command.command, result[errors]);
    if (explanation) result[errors] += `\n[${explanation}]`;
    if (disarmed.length) {
      result[errors] +=
        `\n[Agents cannot set git's hooks, or config that could run a command. Switched off in ${disarmed.join(", ")}]`;
    }
    return result;
  }

  return {
    root: policy.root,
    scratch: async () => scratchIn(folder()),
    async readable(path) {
      // A search asks for every file, so the survey is repeated only before a refusal.
      const reach = known ?? survey();
      const file = locate(path, reach);
      if (!isSystemView(file) && (mayRead(reach, file) || mayRead(survey(), file))) return file;
      throw refusal("read", path, PRIVATE);
    },
    async writable(path) {
      const reach = survey();
      const file = locate(path, reach);
      if (mayWrite(reach, file) && !isInGit(file) && !isSystemView(file)) return file;
      if (policy.readOnly) throw refusal("write", path, "this agent may only read");
      if (!mayRead(reach, file)) throw refusal("write", path, PRIVATE);
      const isOutside = !isInside(file, reach.root) && !isInGit(file);
      throw refusal("write", path, isOutside ? `it leads outside the workspace. Write in ${policy.root}` : PROTECTED);
    },
    run: (command) => run(command),
    async commandsWrite() {
      if ((await confinement()) !== "on") return "anywhere";
      return policy.readOnly ? "nowhere" : "in_root";
    },
    fetch: async (url, signal) => (await import("./fetch.ts")).guardedFetch(url, policy, signal),
  };
}

function isSystemView(file: string): boolean {
  return SYSTEM_VIEWS.some((folder) => isInside(file, folder));
}

function refusal(verb: string, path: string, reason: string): AtnError {
  return new AtnError("refused", `Cannot ${verb} ${path}: ${reason}.`);
}
