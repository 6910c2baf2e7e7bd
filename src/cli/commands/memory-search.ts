import type { Cli } from "../cli.ts";
import { wholeNumber } from "../input.ts";
import { printMemories } from "../memories.ts";
import { PAGE } from "../pages.ts";

export default async function search(cli: Cli, words: string[], options: { limit?: string }): Promise<void> {
  const limit = wholeNumber("--limit", options.limit, 1, PAGE) ?? 20;
  const session = await cli.open();
  printMemories(cli, await session.call("list_memories", { query: words.join(" "), limit }), "No note matches.");
}
