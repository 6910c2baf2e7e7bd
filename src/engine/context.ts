/** What the code of an execution has to work with. */

import type { Connectors } from "../connectors/connectors.ts";
import type { Projects } from "../connectors/projects.ts";
import { AtnError } from "../core/errors.ts";
import type { Execution, Progress } from "../core/records.ts";
import type { Providers } from "../providers/model.ts";
import type { Sandbox } from "../sandbox/workspace.ts";
import * as executions from "../store/executions.ts";
import type { Store, Tx } from "../store/store.ts";
import type { Tool } from "../tools/tool.ts";
import type { Undo } from "../undo/undo.ts";
import type { Background } from "./background.ts";
import type { Traffic } from "./models/traffic.ts";
import type { KeptThreads } from "./thread/kept.ts";

/** What executions act on. */
export interface World {
  store: Store;
  providers: Providers;
  sandbox: Sandbox;
  /** The config's. */
  connectors: Connectors;
  undo: Undo;
  projects: Projects;
  /** The built-in tools, and the program's own. */
  tools: Tool[];
}

/**
 * One worker's hold on one execution. Its code reads from top to bottom, and is always inside a transaction, except
 * during `outside`. Memory may change freely: if a transaction fails, the next worker starts afresh from the rows.
 */
export interface WorkerContext extends World {
  /** The transaction that is open now. It is another one after each `outside`, so it is never kept in a variable. */
  readonly tx: Tx;
  /** As that transaction has it. */
  readonly execution: Execution;
  /** Aborted when the execution ends, the worker lets go or the host stops. */
  signal: AbortSignal;
  /** Aborted only when the host stops. */
  hostStopped: AbortSignal;
  background: Background;
  traffic: Traffic;
  threads: KeptThreads;
  /** Whether somebody could answer a request for approval. */
  canAsk(): boolean;
  /**
   * Commits, does something slow, and begins the next transaction. It does not return if the execution has ended
   * meanwhile. `always` runs first in that transaction, and runs even then.
   */
  outside<Result>(slow: () => Promise<Result>, always?: (tx: Tx, result: Result) => Promise<void>): Promise<Result>;
  /**
   * For something that is safe to repeat and usually quick. If it is done within a few milliseconds, the transaction
   * goes on, which saves a commit. If not, `beforeCommit` runs, and the rest is as with `outside`.
   */
  briefly<Result>(work: () => Promise<Result>, beforeCommit?: () => Promise<void>): Promise<Result>;
  /**
   * Does work that may reach other trees. In a cluster, if it does, that work is undone, what came before it is
   * committed, and it is done again in a transaction that runs alone.
   */
  anywhere<Result>(work: () => Promise<Result>): Promise<Result>;
  /** A place where it is safe to stop. It does not return if the execution has ended, or the host is stopping. */
  checkpoint(): Promise<void>;
  /** Commits, and lets go of the execution. When that is woken, a new worker starts from the top. */
  wait(reason: string, progress?: Progress): Promise<never>;
}

/** A failure that `restart` does not forgive, since trying again would be useless or unsafe. */
export class Final extends AtnError {
  constructor(message: string) {
    super("refused", message);
  }
}

export async function saveProgress(tx: Tx, execution: Execution, changes: Progress): Promise<void> {
  execution.progress = { ...execution.progress, ...changes };
  await executions.update(tx, execution.id, { progress: execution.progress });
}
