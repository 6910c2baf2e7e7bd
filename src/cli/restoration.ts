import type { ResultOf } from "../runtime/client.ts";
import type { Cli } from "./cli.ts";
import { count } from "./terminal/format.ts";
import { green, type Text, yellow } from "./terminal/text.ts";

const oneLine = (path: string) => (/\p{Cc}/u.test(path) ? JSON.stringify(path) : path);

/** Prints what an undo or a redo did. */
export function printRestoration({ out }: Cli, verb: string, result: ResultOf<"undo_run">, ...advice: Text[]): void {
  out.print({ restored: result.restored, kept: result.kept }, [...restorationLines(verb, result), ...advice]);
}

export function restorationLines(verb: string, { execution_id, restored, kept }: ResultOf<"undo_run">): Text[] {
  const others = kept.length ? `, and ${kept.length} kept` : "";
  return [
    `${verb} ${execution_id}: ${count(restored.length, "file")} restored${others}.`,
    ...restored.map((path) => [green("  restored  "), oneLine(path)]),
    ...kept.map((path) => [yellow("  kept      "), oneLine(path)]),
    kept.length > 0 && "A file is kept if somebody else may have changed it too, or if it cannot be put back.",
  ];
}
