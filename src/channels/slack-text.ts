/** Slack's own markup. Every mention is in angle brackets, so a text whose brackets are escaped can make none. */
import type { Mark, Styled } from "./styled.ts";

const DELIMITERS: Partial<Record<Mark["style"], string>> = { bold: "*", italic: "_", strike: "~", code: "`" };

export function escaped(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

export function fromMrkdwn(text: string): string {
  return text
    .replace(/<((?:https?|mailto):[^|>]*)(?:\|([^>]*))?>/g, (_, url: string, label?: string) =>
      !label || url.endsWith(label) ? (label ?? url) : `${label} (${url})`,
    )
    .replaceAll("&lt;", "<")
    .replaceAll("&gt;", ">")
    .replaceAll("&amp;", "&");
}

/** Marks are in the order of their starts, with each before those that are inside it. */
export function toMrkdwn({ text, marks }: Styled): string {
  let next = 0;
  function render(from: number, to: number, outer: Mark["style"][]): string {
    let [result, at] = ["", from];
    for (let mark = marks[next]; mark && mark.start < to; mark = marks[next]) {
      next++;
      const inner = render(mark.start, mark.end, [...outer, mark.style]);
      result += escaped(text.slice(at, mark.start)) + (outer.includes(mark.style) ? inner : wrapped(mark, inner));
      at = mark.end;
    }
    return result + escaped(text.slice(at, to));
  }
  return render(0, text.length, []);
}

function wrapped({ style, detail = "" }: Mark, inner: string): string {
  if (style === "link") return `<${escaped(detail)}|${inner.replaceAll("\n", " ")}>`;
  if (style === "block") return `\`\`\`\n${inner}\n\`\`\``;
  if (style === "quote") return inner.replace(/^/gm, "> ");
  // A delimiter must touch its words, and holds for one line.
  return inner.replace(/\S(.*\S)?/g, (words) => DELIMITERS[style] + words + DELIMITERS[style]);
}
