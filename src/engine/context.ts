/**
 * An execution is a machine that, inside a transaction, looks at its rows and says what to do next. If that is slow,
 * it is done outside, and what came of it is recorded in the transaction that asks for the move after.
 */
import type { Connectors } from "../connectors/connectors.ts";
import { AtnError } from "../core/errors.ts";
import type { Execution, Progress } from "../core/records.ts";
import type { Providers } from "../providers/model.ts";
import type { Sandbox } from "../sandbox/workspace.ts";
import * as executions from "../store/executions.ts";
import type { Store, Tx } from "../store/store.ts";
import type { Waiting } from "../supervisor/status.ts";
import type { Tool } from "../tools/tool.ts";
import type { Traffic } from "./models/traffic.ts";

/** What executions act on. */
export interface World {
  store: Store;
  providers: Providers;
  sandbox: Sandbox;
  connectors: Connectors;
  /** The built-in tools, and the program's own. */
  tools: Tool[];
}

/** One worker's hold on one execution. */
export interface WorkerContext extends World {
  /** As it was when the worker took it on. */
  execution: Execution;
  /** Aborted when the execution ends, the worker lets go or the host stops. */
  signal: AbortSignal;
  traffic: Traffic;
  /** Whether somebody could answer a request for approval. */
  canAsk(): boolean;
  /** Charges for the last model call, which is due even if the execution has ended meanwhile. */
  pay?: ((tx: Tx) => Promise<void>) | undefined;
}

export const ENDED = Symbol("ended");

/** Memory may change in here: if the transaction fails, the worker is dropped and the next reads the rows afresh. */
export type InTransaction<Result = void> = (tx: Tx, execution: Execution) => Promise<Result>;

/** A model call, a tool call, a script or a pause. It returns the function that records it, if there is a record. */
export type Slow = () => Promise<InTransaction | undefined>;

/** With no move, the machine got somewhere by writing rows, and is asked again. */
export type Move = Slow | Waiting | typeof ENDED | undefined;

/** An `AtnError` that it throws fails the execution, and keeps what was written before. */
export type Machine = InTransaction<Move>;

/** A machine that has something slow to do, such as listing a connector's tools, before it can move. */
export function prepared(gather: InTransaction<() => Promise<Machine>>): Machine {
  let machine: Machine | undefined;
  return async (tx, execution) => {
    if (machine) return machine(tx, execution);
    const build = await gather(tx, execution);
    return async () => {
      machine = await build();
      return undefined;
    };
  };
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
