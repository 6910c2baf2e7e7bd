import type { MemoryView } from "../../operations/memory/views.ts";
import type { Cli } from "../cli.ts";
import { wholeNumber } from "../input.ts";
import { printMemories } from "../memories.ts";
import { all, pages } from "../pages.ts";

export default async function list(cli: Cli, { limit }: { limit?: string }): Promise<void> {
  const most = wholeNumber("--limit", limit);
  const session = await cli.open();
  const read = (limit: number, last?: MemoryView) => session.call("list_memories", { limit, before: last?.id });
  printMemories(cli, await all(pages(read, { most })), "There are no notes yet. `atn memory add TEXT` saves one.");
}
