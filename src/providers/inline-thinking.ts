/** Some servers leave a model's thinking in its text, between `<think>` tags. */
import type { Part } from "../core/conversation.ts";

/** Marks thinking that came inline, and so goes back inline. */
export const INLINE = "inline";

const OPENED = /^\s*<think>(.*?)(?:<\/think>\s*|$)/s;
/** Where the model's template wrote the opening tag, only the closing one comes, on a line of its own. */
const CLOSED = /^(|.*?\n)<\/think>[ \t]*(?:\n\s*|$)/s;

export function withThinkingApart(parts: Part[]): Part[] {
  const at = parts.findIndex(({ type }) => type === "text");
  const part = parts[at];
  if (part?.type !== "text" || !part.text.includes("think>")) return parts;
  const [whole, thought = ""] = OPENED.exec(part.text) ?? closedIn(part.text) ?? [];
  if (!whole) return parts;
  const thinking: Part[] = thought.trim()
    ? [{ type: "thinking", text: thought.trim(), provider_data: { [INLINE]: {} } }]
    : [];
  return parts.toSpliced(at, 1, ...thinking, { ...part, text: part.text.slice(whole.length) });
}

/** An answer that only quotes the tags has both of them, or has one in a block of code. */
function closedIn(text: string): RegExpExecArray | undefined {
  const match = text.includes("</think>") ? CLOSED.exec(text) : null;
  const before = match?.[1] ?? "";
  return match && !before.includes("<think>") && before.split("```").length % 2 ? match : undefined;
}

/** Says of each piece of a reply's text, as it streams, which kind it is. */
export function thinkingAsItComes(): (piece: string) => "text" | "thinking" {
  let state: "before" | "inside" | "after" = "before";
  return (piece) => {
    if (state === "before" && piece.trim()) state = piece.trimStart().startsWith("<think>") ? "inside" : "after";
    if (state !== "inside") return "text";
    if (piece.includes("</think>")) state = "after";
    return "thinking";
  };
}
