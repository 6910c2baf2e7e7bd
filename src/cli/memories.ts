import type { MemoryView } from "../operations/memory/views.ts";
import type { Cli } from "./cli.ts";
import { fromNow } from "./terminal/format.ts";
import { indented } from "./terminal/table.ts";
import { bold, dim, joined, yellow } from "./terminal/text.ts";

/** Who is given a note. */
export function readersOf({ scope, workspace, agent_id, conversation }: MemoryView): string {
  return scope === "owner" ? "every agent" : `the ${scope} ${workspace ?? agent_id ?? conversation}`;
}

export function printMemories({ out }: Cli, notes: MemoryView[], ifNone: string): void {
  const lines = (out.json ? [] : notes).flatMap((note, index) => {
    const { id, author, created_at, untrusted, text } = note;
    const facts = [
      bold(String(id)),
      `by ${author}`,
      `for ${readersOf(note)}`,
      untrusted && yellow("untrusted"),
      dim(fromNow(created_at)),
    ];
    return [index > 0 && "", joined(facts, dim(" · ")), ...indented(text, out.width)];
  });
  out.print(notes, notes.length ? lines : [ifNone]);
}
