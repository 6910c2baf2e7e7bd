/** Turns a policy into real paths. The shell and the file tools are both held to the result. */
import { existsSync, mkdirSync, readdirSync, statSync } from "node:fs";
import { join, relative, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { AtnError } from "../core/errors.ts";
import { isInside } from "../core/places.ts";
import { PACKAGE } from "../system/package.ts";
import { settingsOf } from "./git-reach.ts";
import { destination } from "./links.ts";
import { CREDENTIALS, SETTINGS, SHELL_PROFILES } from "./private-places.ts";
import { repositoryAround, worktreesIn } from "./repository.ts";
import type { Policy } from "./workspace.ts";

/** Real paths. In `hidden` and `sealed`, one that ends in `/` is known to be a folder even while it is missing. */
export interface Reach {
  root: string;
  /** Neither read nor written, but for what is `shown` or `writable` further in. */
  hidden: string[];
  shown: string[];
  writable: string[];
  /** Not written, wherever they lie. */
  sealed: string[];
}

/** Real paths. */
export interface Machine {
  home: string;
  userHome: string;
  /** Holds the scratch folders of all agents. */
  temporary: string;
  /** Hidden as the home is. */
  hidden: string[];
}

export function reachOf(policy: Policy, scratch: string, machine: Machine): Reach {
  const { home, userHome, temporary } = machine;
  const inUserHome = (name: string) => destination(join(userHome, name)) + (name.endsWith("/") ? "/" : "");
  const secret = [...CREDENTIALS.map(inUserHome), ...SHELL_PROFILES.map(inUserHome).filter(existsSync), temporary];
  const closed = secret.filter((place) => !isInside(home, place));
  const opens = (path: string) => !closed.some((place) => holds(place, path)) && !isReserved(path, home);

  const root = destination(policy.root);
  for (const bound of policy.within) requireWithin(policy.worktree?.base ?? policy.root, bound, home);

  const repository = repositoryAround(root, home);
  const related = repository
    ? [repository.commonDir, ...worktreesIn(join(home, "worktrees"), repository.commonDir)]
    : [];
  const mayChange = !policy.readOnly && opens(root) && !isInGit(root);
  const lent = policy.shown ? [destination(policy.shown)] : [];
  const reach = {
    root,
    hidden: [...closed, ...machine.hidden, `${home}/`, ...definitions(home, [root, ...lent])],
    shown: [root, join(home, "skills"), ...related, ...lent].filter(opens),
    writable: mayChange ? [root, scratch] : [scratch],
    sealed: [...SETTINGS.map(inUserHome), ...installation(), ...(repository ? settingsOf(repository, userHome) : [])],
  };
  requireRoot(root, home, isSubfolder(policy) && mayWrite(reach, root));
  return reach;
}

/** Whether a workspace is a folder that its creator chose inside its own. */
export function isSubfolder({ root, within, worktree }: Policy): boolean {
  return !worktree && within.length > 0 && within.every((bound) => bound !== root && existsSync(bound));
}

export function mayRead({ hidden, shown, writable }: Reach, path: string): boolean {
  const opened = [...shown, ...writable].filter((folder) => isInside(path, folder));
  return hidden.every(
    (place) => !holds(place, path) || opened.some((folder) => holds(place, folder) && !holds(folder, place)),
  );
}

export function mayWrite(reach: Reach, path: string): boolean {
  if (reach.sealed.some((place) => holds(place, path))) return false;
  return mayRead(reach, path) && reach.writable.some((folder) => isInside(path, folder));
}

export function isInGit(path: string): boolean {
  return fold(path).includes("/.git/");
}

/** Ignores letter case, as some disks do. Use it only to refuse. */
function holds(place: string, path: string): boolean {
  return fold(path).startsWith(fold(place));
}

function fold(path: string): string {
  return (path.endsWith("/") ? path : `${path}/`).normalize().toUpperCase().toLowerCase();
}

/** Folders of the home that hold secrets, or where a new file would be read as ATN's settings or as an agent. */
function isReserved(path: string, home: string): boolean {
  if (fold(path) === fold(home) || ["logins", "trusted"].some((name) => holds(join(home, name), path))) return true;
  const agents = destination(join(home, "agents"));
  if (!holds(agents, path)) return false;
  const [id, ...deeper] = relative(agents, path).split(sep);
  return !isInside(path, agents) || !id || (deeper.length === 0 && !existsSync(join(path, "agent.yaml")));
}

/** The installed packages of ATN and of its sandbox, parts of which are loaded or run after an agent has begun. */
function installation(): string[] {
  const packages = [PACKAGE, new URL("..", import.meta.resolve("@anthropic-ai/sandbox-runtime"))];
  return packages.map((url) => fileURLToPath(url)).filter((path) => path.includes("node_modules"));
}

/** The config and the agent files, which may be links to somewhere outside the home. */
function definitions(home: string, opened: string[]): string[] {
  const agents = destination(join(home, "agents"));
  const entries = statSync(agents, { throwIfNoEntry: false })?.isDirectory()
    ? readdirSync(agents, { withFileTypes: true })
    : [];
  const files = entries
    .filter((entry) => entry.isSymbolicLink() || opened.includes(join(agents, entry.name)))
    .map(({ name }) => (/\.ya?ml$/.test(name) ? join(agents, name) : join(agents, name, "agent.yaml")));
  return [`${agents}/`, ...[join(home, "config.yaml"), ...files].filter(existsSync).map((file) => destination(file))];
}

function requireWithin(written: string, bound: string, home: string): void {
  const [folder, limit] = [destination(written), destination(bound)];
  // A workspace that merely holds the ATN home does not reach into it, and so cannot hand a part of it to a child.
  const isOpened = [home, destination(join(home, "agents"))].every(
    (place) => !isInside(folder, place) || (isInside(limit, place) && !isReserved(limit, home)),
  );
  if (folder === limit || (isInside(folder, limit) && isOpened)) return;
  const shared = isInside(folder, join(home, "worktrees")) && repositoryAround(folder, home)?.commonDir;
  if (shared && (isInside(shared, limit) || shared === repositoryAround(limit, home)?.commonDir)) return;
  const link = folder === written ? "" : `, which leads to ${folder},`;
  throw new AtnError(
    "refused",
    `The workspace ${written}${link} is outside its creator's workspace, ${bound}. Use a folder inside that one.`,
  );
}

/** Makes a workspace that lies in the home, or that `mayMake` allows. A worktree is not made here. */
export function requireRoot(root: string, home: string, mayMake: boolean): void {
  const isOurs = isInside(root, home) && !isInside(root, join(home, "worktrees"));
  if ((isOurs || mayMake) && !existsSync(root)) mkdirSync(root, { recursive: true, mode: isOurs ? 0o700 : 0o777 });
  if (existsSync(root) && statSync(root).isDirectory()) return;
  throw new AtnError("missing", `The workspace ${root} is not a folder. Create it, or change the agent's workspace.`);
}
