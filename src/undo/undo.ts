/** The way into the record of what runs change in their workspaces. The rest of this folder is loaded on first use. */
import { existsSync } from "node:fs";
import { HOUR } from "../core/budget.ts";
import type { Environment } from "../core/config.ts";
import { undoFolder } from "../core/places.ts";
import type { Execution } from "../core/records.ts";
import type { Workspace } from "../sandbox/workspace.ts";
import type { Store } from "../store/store.ts";
import type { Tool } from "../tools/tool.ts";
import type { Recorder } from "./recorder.ts";

export interface UndoOptions {
  store: Store;
  env: Environment;
  /** Files and folders that the sandbox hides, beside the home. */
  hiddenPaths?: string[] | undefined;
}

export interface Undo {
  recorder(): Promise<Recorder>;
  /** If an operation deletes executions, this deletes their records. */
  sweepAfter(operation: string): Promise<void>;
  /** Has records expire even while nothing is recorded. */
  sweepHourly(): void;
  close(): Promise<void>;
}

export interface Writer {
  undo: Undo;
  execution: Execution;
  signal: AbortSignal;
}

/**
 * Counts whatever changes in the workspace during `work` as the doing of the execution's run. Calls may overlap, nest
 * and last long. It must be called outside a transaction, and a fault of the record never fails the work.
 * If `work` only runs commands in a workspace, give that: what they cannot write is then somebody else's doing.
 */
export async function recordChanges<Result>(
  { undo, execution, signal }: Writer,
  work: () => Promise<Result>,
  workspace?: Workspace,
): Promise<Result> {
  const reach = await workspace?.commandsWrite();
  if (reach === "nowhere") return work();
  return (await undo.recorder()).aroundCommand(execution, { signal, isConfined: reach === "in_root" }, work);
}

/** The same for a tool's call, which must use the workspace that it is given. */
export async function recordCall<Result>(
  writer: Writer,
  tool: Tool,
  workspace: Workspace,
  call: (workspace: Workspace) => Promise<Result>,
): Promise<Result> {
  if (tool.readOnly) return call(workspace);
  if (!tool.isFileTool)
    return recordChanges(writer, () => call(workspace), tool.name === "bash" ? workspace : undefined);
  return (await writer.undo.recorder()).aroundFileTool(writer.execution, workspace, call);
}

const DELETING = ["prune", "remove_agent", "remove_conversation"];

export function createUndo(options: UndoOptions): Undo {
  let hourly: NodeJS.Timeout | undefined;
  let loaded: Promise<Recorder> | undefined;
  function recorder(): Promise<Recorder> {
    loaded ??= import("./recorder.ts").then(({ createRecorder }) => createRecorder(options));
    return loaded;
  }
  /** What cannot be deleted now is tried again by the next sweep. */
  async function sweep(): Promise<void> {
    if (existsSync(undoFolder(options.store.settings.home))) await (await recorder()).sweep().catch(() => {});
  }
  return {
    recorder,
    sweepAfter: async (operation) => (DELETING.includes(operation) ? sweep() : undefined),
    sweepHourly() {
      hourly ??= setInterval(sweep, HOUR).unref();
    },
    async close() {
      clearInterval(hourly);
      await (await loaded)?.close();
    },
  };
}
