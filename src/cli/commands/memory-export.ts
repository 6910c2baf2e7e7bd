import type { MemoryView } from "../../operations/memory/views.ts";
import type { Cli } from "../cli.ts";
import { all, pages } from "../pages.ts";
import { toJson } from "../terminal/output.ts";

export default async function exportNotes({ open, out }: Cli): Promise<void> {
  const session = await open();
  const read = (limit: number, last?: MemoryView) => session.call("list_memories", { limit, before: last?.id });
  // Oldest first, so that an import keeps their order.
  const notes = (await all(pages(read))).reverse();
  out.print(notes, [toJson(notes, 2)]);
}
