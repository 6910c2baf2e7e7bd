/** Turns text into lines for pi-tui, which passes on any escape sequence that it is given. So all are cleaned here. */
import { styleText } from "node:util";
import { type EditorTheme, Markdown, type MarkdownTheme, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import type { Secrets } from "../../core/secrets.ts";
import { clean, fit, paint, type Text, widthOf, wrap } from "../terminal/text.ts";
import { highlight } from "./highlight.ts";

/** Parsing more would hold up the screen. */
const MOST_MARKDOWN_CHARS = 100_000;

export interface Theme extends EditorTheme {
  mask: Secrets["mask"];
  /** One row, cut to the width. */
  row(text: Text, width: number): string;
  /** As many rows as it takes. */
  rows(text: Text, width: number): string[];
  /** Makes a renderer, which keeps the parts of a growing text that it has laid out. */
  markdown(): (text: string, width: number) => string[];
}

export function createTheme(hasColour: boolean, mask: Secrets["mask"]): Theme {
  const style = (format: Parameters<typeof styleText>[0]) => (text: string) =>
    hasColour ? styleText(format, text, { validateStream: false }) : text;
  const [dim, cyan] = [style("dim"), style("cyan")];
  const markdownTheme: MarkdownTheme = {
    heading: cyan,
    link: cyan,
    linkUrl: dim,
    code: hasColour ? cyan : (text) => `\`${text}\``,
    codeBlock: (text) => text,
    ...(hasColour && { highlightCode: highlight }),
    codeBlockBorder: dim,
    codeBlockIndent: "",
    quote: style("italic"),
    quoteBorder: dim,
    hr: dim,
    listBullet: cyan,
    bold: style("bold"),
    italic: style("italic"),
    strikethrough: hasColour ? style("strikethrough") : (text) => `~~${text}~~`,
    underline: style("underline"),
    // A link shows its address, and hides none behind a click.
    resolveLink: () => undefined,
  };

  return {
    mask,
    borderColor: dim,
    selectList: { selectedPrefix: cyan, selectedText: cyan, description: dim, scrollInfo: dim, noMatch: dim },
    row: (text, width) => paint(fit(text, width), hasColour, mask),
    rows(text, width) {
      const painted = paint(text, hasColour, mask);
      return widthOf(text) <= width && !/[\n\t]/.test(painted)
        ? [painted]
        : wrapTextWithAnsi(painted.replaceAll("\t", "    "), width);
    },
    markdown() {
      const renderer = new Markdown("", 0, 0, markdownTheme, undefined, {
        renderLatex: false,
        preserveOrderedListMarkers: true,
      });
      return (given, width) => {
        const text = mask(clean(given)).trim();
        if (text.length > MOST_MARKDOWN_CHARS) return wrap(text, width);
        try {
          renderer.setText(text);
          return renderer.render(width).map((line) => line.trimEnd());
        } catch {
          // Thousands of nested quotes overflow the parser's stack.
          return wrap(text, width);
        }
      };
    },
  };
}
