/** What one agent may touch. */
export interface Policy {
  agentId: string;
  /** The absolute folder that it works in. */
  root: string;
  /** Folders that `root` must lie inside, with links resolved: the workspaces of those who wrote the agent. */
  within: string[];
  readOnly: boolean;
  /** An agent's folder in the home that it may read, all but the agent's file. */
  shown?: string;
  /** Hosts that it may reach: `example.com`, `*.example.com` or `localhost:3000`. */
  network: string[];
  /** Whether it may fetch a public address whose host is not in `network`. Without this, it may. */
  mayFetch?: ((url: URL) => Promise<boolean>) | undefined;
  /** Whether a command may connect to a host that is not in `network`. The connection waits for the answer. */
  mayConnect?: ((host: string) => Promise<boolean>) | undefined;
  /** Commands that are given the same signal share one loopback, which lasts until the signal is aborted. */
  loopback?: AbortSignal | undefined;
  /** Set when `root` is the agent's own git worktree. `within` then applies to `base`, the folder it was made from. */
  worktree?: { base: string; branch: string } | undefined;
}

export interface Command {
  /** Run by bash. */
  command: string;
  /** The workspace's root, unless given. */
  cwd?: string;
  stdin?: string;
  /** Added to the environment. */
  env?: Record<string, string>;
  timeoutMs: number;
  signal: AbortSignal;
  /** The most that is kept of each stream. Past it, the middle is dropped and the gap is marked. */
  maxBytes: number;
  /** Sends standard error into standard output, in the order written. */
  mergeOutput?: boolean;
  /** Takes colours and overwritten text out of both streams, before `maxBytes` applies. */
  cleanOutput?: boolean;
  /** Is given a way to read standard output while the command runs. Not for use with `cleanOutput`. */
  onStart?(read: () => string): void;
}

export interface CommandResult {
  stdout: string;
  stderr: string;
  /** 128 plus the signal's number, if a signal ended it. */
  exitCode: number;
  timedOut: boolean;
  /** Whether some output was dropped. */
  cut: boolean;
  /** Hosts outside the policy that it tried to reach. */
  blockedHosts: string[];
}

/** The machine as one agent sees it. Every file, process and request of a built-in tool goes through here. */
export interface Workspace {
  root: string;
  /** A private folder for temporary files and oversized results, which the agent can read. Made on first use. */
  scratch(): Promise<string>;
  /** The real path, with no link in it, for a path that a model gave. Throws an `AtnError` if it may not be read. */
  readable(path: string): Promise<string>;
  writable(path: string): Promise<string>;
  /** Resolves, or rejects with the signal's reason, only once the command's whole process group has ended. */
  run(command: Command): Promise<CommandResult>;
  /** Where its commands can write, beside its scratch folder. */
  commandsWrite(): Promise<"nowhere" | "in_root" | "anywhere">;
  /** GETs a URL, following redirects, each of them checked. */
  fetch(url: string, signal: AbortSignal): Promise<Response>;
}

/** `on`: confined. `off`: the owner lifted it. `unavailable`: wanted, but no sandbox runs here, so commands need approval. */
export type Confinement = "on" | "off" | "unavailable";

export interface Sandbox {
  confinement(): Promise<Confinement>;
  /** Cheap: it touches nothing until it is used. */
  open(policy: Policy): Workspace;
  /** Runs one of the owner's own scripts: unconfined, and in the host's environment. */
  runUnconfined(command: Command & { cwd: string }): Promise<CommandResult>;
  /** Undoes what the commands of a killed host planted. A host calls it before it runs anything. Returns warnings. */
  recover(isOnlyHost: boolean): Promise<string[]>;
  hasScratch(agentId: string): boolean;
  /** Deletes the scratch folder of an agent that is not at work. It gets an empty one if it runs again. */
  dropScratch(agentId: string): Promise<void>;
  /** Deletes what an agent's processes kept: its scratch folder, and the Claude Agent SDK's files. */
  forget(agentId: string): Promise<void>;
  close(): Promise<void>;
}
