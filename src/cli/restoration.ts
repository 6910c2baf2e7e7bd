import type { ResultOf } from "../runtime/client.ts";
import type { Cli } from "./cli.ts";
import { count } from "./terminal/format.ts";
import { dim, green, red, type Text, yellow } from "./terminal/text.ts";

type Action = "undo" | "redo";
type Restoration = ResultOf<"undo_run">;

export const oneLine = (path: string) => (/\p{Cc}/u.test(path) ? JSON.stringify(path) : path);

/** Prints what an undo or a redo did. */
export function printRestoration({ out }: Cli, action: Action, result: Restoration): void {
  const wayBack = action === "undo" && result.restored.length > 0 && dim("`atn redo` takes this back.");
  out.print({ restored: result.restored, kept: result.kept }, [...restorationLines(action, result), wayBack]);
}

export function restorationLines(action: Action, { execution_id, restored, removed, kept }: Restoration): Text[] {
  const gone = new Set(removed);
  const back = restored.filter((path) => !gone.has(path));
  const counts = [
    `${count(back.length, "file")} restored`,
    removed.length > 0 && `${removed.length} removed`,
    kept.length > 0 && `${kept.length} kept`,
  ];
  return [
    `${action === "undo" ? "Undid" : "Redid"} ${execution_id}: ${counts.filter(Boolean).join(", ")}.`,
    ...back.map((path) => [green("  restored  "), oneLine(path)]),
    ...removed.map((path) => [red("  removed   "), oneLine(path)]),
    ...kept.map((path) => [yellow("  kept      "), oneLine(path)]),
    kept.length > 0 && "A file is kept if somebody else may have changed it too, or if it cannot be put back.",
    kept.length > 0 && dim(`\`atn ${action} ${execution_id} --overwrite FILE\` restores one anyway.`),
  ];
}
