/** `/diff`, `/undo` and `/redo`, and the files' part of `/rewind`. */
import { AtnError } from "../../core/errors.ts";
import type { ResultOf } from "../../runtime/client.ts";
import { oneLine, restorationLines } from "../restoration.ts";
import { count } from "../terminal/format.ts";
import { dim, type Text, yellow } from "../terminal/text.ts";
import type { Chat } from "./slash.ts";

const MOST_LISTED = 20;

export type Diff = ResultOf<"get_diff">;

/** By default, the last run that changed the workspace. A number is one of the chat's agent's executions. */
function which(chat: Chat, id: string) {
  return { execution_id: id.replace(/^@?(\d+)$/, `${chat.conversation.agent}@$1`) || undefined, cwd: chat.workspace() };
}

export async function diff(chat: Chat, id: string): Promise<Text[]> {
  const { execution_id, files, patch, undone, incomplete } = await chat.client.call("get_diff", which(chat, id));
  const changed = files.length ? count(files.length, "file") : "no file";
  const summary = `${execution_id} changed ${changed}${undone ? ", which was undone" : ""}.`;
  const gap = incomplete && yellow(incomplete);
  if (!chat.window) return [patch.trimEnd(), summary, gap];
  for (const [index, text] of (patch.match(/^diff --git .*\n(?:(?!diff --git )[^\n]*\n)*/gm) ?? []).entries()) {
    chat.window.show({ is: "patch", ...(files[index] as Diff["files"][number]), text });
  }
  // Only the end of a long diff is in view, so the files are listed there.
  const listed = files.slice(0, MOST_LISTED).map(({ path, change }) => [dim(`  ${change.padEnd(9)}`), oneLine(path)]);
  return [summary, ...listed, files.length > MOST_LISTED && dim(`  and ${files.length - MOST_LISTED} more`), gap];
}

export async function undo(chat: Chat, id: string): Promise<Text[]> {
  const run = await chat.client.call("get_diff", { ...which(chat, id), patch: false });
  if (run.undone && !id) throw new AtnError("missing", "There is nothing more to undo here. /redo takes back an undo.");
  await undoRuns(chat, [run]);
  return [];
}

export async function redo(chat: Chat): Promise<Text[]> {
  return restorationLines("redo", await chat.client.call("redo_run", { cwd: chat.workspace() }));
}

/** Undoes each in turn, so the newest must come first. It says what it did as it goes, since a later one may be refused. */
export async function undoRuns({ cli, client, window }: Chat, runs: Diff[], say = cli.out.say): Promise<void> {
  const moved = runs.findLast(({ head_moved, files }) => head_moved && files.length);
  const mustAsk = window && moved;
  if (mustAsk) {
    const options = [
      { value: "no", label: "No" },
      { value: "yes", label: "Yes, put the files back" },
    ];
    const { value } = await window.choose({
      title: yellow(`HEAD has moved since ${moved.execution_id} began. Undo changes files, but keeps commits. Go on?`),
      options: () => options,
    });
    if (value !== "yes") throw new AtnError("refused", "Nothing was undone.");
  }
  for (const { execution_id, incomplete } of runs) {
    const result = await client.call("undo_run", { execution_id, even_if_head_moved: Boolean(mustAsk) });
    const wayBack = result.restored.length > 0 && dim("/redo takes this back.");
    say(...restorationLines("undo", result), wayBack, incomplete && yellow(incomplete));
  }
}
