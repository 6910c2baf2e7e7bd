/** The SDK keeps a conversation of its own. A reply records its place there, and the next call goes on from it. */
import { readdir, rm, stat, unlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Image, Part, ToolResult, Turn } from "../../core/conversation.ts";
import { fingerprint } from "../../core/text.ts";
import type { Block } from "./messages.ts";

const KEPT_MS = 30 * 24 * 3_600_000;

/** A message in one of the SDK's conversations, as the options that go on from it. */
export interface Bookmark {
  resume: string;
  resumeSessionAt: string;
}

/** Changes when compaction rewrites what came before a turn, which the SDK's conversation then no longer matches. */
const placeOf = (turns: readonly Turn[], at: number) => fingerprint([at, turns[0]]).slice(0, 12);

/** The parts of the reply to `turns`, with its bookmark. */
export function marked(parts: Part[], turns: readonly Turn[], bookmark: Bookmark | undefined): Part[] {
  const [first, ...rest] = parts;
  if (!first || !bookmark) return parts;
  return [{ ...first, provider_data: { claude: { ...bookmark, place: placeOf(turns, turns.length) } } }, ...rest];
}

/**
 * Two calls that add to one of the SDK's conversations from the same place would get each other's tool results. So an
 * empty file stands for a conversation's end. The one call that deletes it may add there, and any other forks a copy.
 */
const endFile = (folder: string, { resume, resumeSessionAt }: Bookmark) =>
  join(folder, `${fingerprint([resume, resumeSessionAt])}.end`);

/** If this fails, the only cost is a copy. */
export async function markEnd(folder: string, bookmark: Bookmark): Promise<void> {
  await writeFile(endFile(folder, bookmark), "").catch(() => {});
}

/** Whether the caller is the first to go on from this bookmark. */
export function claimEnd(folder: string, bookmark: Bookmark): Promise<boolean> {
  return unlink(endFile(folder, bookmark)).then(
    () => true,
    () => false,
  );
}

/** The last reply that the SDK has, and what has happened since. Whatever a failed call left after it is dropped. */
export function resumed(turns: readonly Turn[], provider: string): { from: Bookmark; content: Block[] } | undefined {
  const markOf = (turn: Turn | undefined) =>
    turn?.role === "assistant" && turn.provider === provider ? turn.parts[0]?.provider_data?.claude : undefined;
  const at = turns.findLastIndex(markOf);
  const { place, ...from } = markOf(turns[at]) ?? {};
  if (place !== placeOf(turns, at)) return undefined;
  const next = turns[at + 1];
  const results = next?.role === "tool" ? next.results.map(resultBlock) : [];
  const rest = turns.slice(at + (results.length ? 2 : 1));
  return { from: from as unknown as Bookmark, content: [...results, ...retold(rest)] };
}

/** Turns as one user message, since the SDK takes no replies but its own. */
export function retold(turns: readonly Turn[]): Block[] {
  return turns.flatMap((turn): Block[] => {
    if (turn.role === "user") return [text(turn.text), ...(turn.media ?? []).map(file)];
    if (turn.role === "tool") {
      return turn.results.flatMap((result) => [
        record("result", { tool: result.name, [result.is_error ? "error" : "output"]: result.text }),
        ...images(result),
      ]);
    }
    return turn.parts.flatMap((part) => {
      if (part.type === "call") return [record("call", { tool: part.name, input: part.input })];
      return part.type === "text" ? [record("reply", part.text)] : [];
    });
  });
}

/** With no "<" in it, what a tool returned cannot pass for a message, or for ATN's own word. */
function record(kind: string, value: unknown): Block {
  return text(`<your_earlier_${kind}>${JSON.stringify(value).replaceAll("<", "\\u003c")}</your_earlier_${kind}>`);
}

function resultBlock(result: ToolResult): Block {
  const { call_id: tool_use_id, is_error } = result;
  // The API refuses an image in an error.
  const content = [text(result.text), ...(is_error ? [] : images(result))];
  return { type: "tool_result", tool_use_id, is_error, content };
}

function images({ images = [] }: ToolResult): Block[] {
  return images.map(file);
}

function file({ media_type, base64: data }: Image): Block {
  return {
    type: media_type === "application/pdf" ? "document" : "image",
    source: { type: "base64", media_type, data },
  };
}

/** The API refuses blank text, and half a surrogate pair. */
function text(said: string): Block {
  return { type: "text", text: said.trim() ? said.toWellFormed() : "(empty)" };
}

/** Deletes the SDK's conversations that have lain unused for a month. ATN's transcript can always retell one. */
export async function sweep(folder: string): Promise<void> {
  for (const entry of await readdir(folder, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    if (/\.(jsonl|end)$/.test(entry.name) && (await stat(path)).mtimeMs < Date.now() - KEPT_MS) await rm(path);
  }
}
