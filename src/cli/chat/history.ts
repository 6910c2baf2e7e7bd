/** What was typed in earlier chats, in a file of the home that has a line of JSON for each message. */
import { appendFileSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const FILE = "chat-history.jsonl";
const MOST_LINES = 1000;
const MOST_CHARS = 10_000;

/** A history that cannot be read or written is no reason to stop a chat. */
function quietly<T>(act: () => T): T | undefined {
  try {
    return act();
  } catch {
    return undefined;
  }
}

/** Those of one folder, oldest first. */
export function readHistory(home: string, cwd: string): string[] {
  const file = join(home, FILE);
  const all = quietly(() => readFileSync(file, "utf8").split("\n").filter(Boolean)) ?? [];
  const lines = all.slice(-MOST_LINES);
  if (all.length > 2 * MOST_LINES) {
    quietly(() => {
      writeFileSync(`${file}.new`, `${lines.join("\n")}\n`, { mode: 0o600 });
      renameSync(`${file}.new`, file);
    });
  }
  return lines.flatMap((line) => {
    const entry = quietly(() => JSON.parse(line));
    return entry?.cwd === cwd && typeof entry.text === "string" ? [entry.text] : [];
  });
}

export function addToHistory(home: string, cwd: string, text: string): void {
  if (text.length > MOST_CHARS) return;
  quietly(() => appendFileSync(join(home, FILE), `${JSON.stringify({ cwd, text })}\n`, { mode: 0o600 }));
}
