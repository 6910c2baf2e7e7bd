/** What the page decides about a model's Markdown before it is drawn. */
import type { Nodes, Root, RootContent } from "mdast";

/** Past these, parsing can hold up the page. Code in a fence is not parsed, so only the last counts it. */
const MOST_PROSE_CHARS = 60_000;
const MOST_MARKS = 4000;
const MOST_CHARS = 300_000;

function outsideFences(text: string): string {
  let open: { indent: string; fence: string } | undefined;
  const prose = text.split("\n").filter((line) => {
    const [, indent = "", fence, rest = ""] = /^( *)(`{3,}|~{3,})(.*)/.exec(line) ?? [];
    // A fence in a list ends with its item.
    if (open && line.trim() && !line.startsWith(open.indent)) open = undefined;
    if (open) {
      if (fence?.startsWith(open.fence) && !rest.trim()) open = undefined;
      return false;
    }
    if (fence && !rest.includes("`")) open = { indent, fence };
    return true;
  });
  return prose.join("\n");
}

export function isTooHeavy(text: string): boolean {
  if (text.length > MOST_CHARS) return true;
  const prose = outsideFences(text);
  return prose.length > MOST_PROSE_CHARS || prose.split(/[*_[\]>~]/, MOST_MARKS).length === MOST_MARKS;
}

/** The language of a block that `htmlAsCode` has made. */
export const UNFENCED = "unfenced-html";

/** A plugin that shows HTML outside a fence as it was written. */
export function htmlAsCode() {
  return (root: Root, file: { value: unknown }) => {
    const source = String(file.value);
    const textOf = (first: Nodes, last: Nodes) => source.slice(first.position?.start.offset, last.position?.end.offset);
    // After an empty line, the parser takes the indented rest of an element for code.
    const isIndented = (node: Nodes) => node.type === "code" && /^\s/.test(textOf(node, node));

    function convert(parent: Nodes): void {
      if (!("children" in parent) || !/^(root|blockquote|list|listItem)$/.test(parent.type)) return;
      const blocks: RootContent[] = [];
      let first: Nodes | undefined;
      for (const node of parent.children) {
        if (first && parent === root && (node.type === "html" || isIndented(node))) {
          blocks.splice(-1, 1, { type: "code", lang: UNFENCED, value: textOf(first, node) });
          continue;
        }
        first = node.type === "html" ? node : undefined;
        blocks.push(node.type === "html" ? { type: "code", lang: UNFENCED, value: node.value } : node);
        convert(node);
      }
      parent.children = blocks;
    }
    convert(root);
  };
}
