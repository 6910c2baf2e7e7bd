import type { ScriptProgress } from "../../core/workflow.ts";
import { saveProgress, type WorkerContext } from "../context.ts";

export const progressOf = ({ execution }: WorkerContext) => execution.progress.script as ScriptProgress;

export function saveScript(worker: WorkerContext, changes: Partial<ScriptProgress>): Promise<void> {
  return saveProgress(worker.tx, worker.execution, { script: { ...progressOf(worker), ...changes } });
}
