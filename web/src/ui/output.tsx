/** What a program printed, in its colours. */
import Anser from "anser";
import { useMemo } from "react";
import { Copyable } from "./copy.tsx";

/** Titles, links and choices of character set, which Anser leaves in. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it is for
const OTHER_CODES = /\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[()][A-Z0-9]/g;
/** The lines of a table or a diagram, which wrapping would break. */
const DRAWN = /[─-╿]|[+|][-=]{3}/;
/** More pieces than this would slow the page. */
const MOST_PIECES = 5000;

function piecesOf(text: string) {
  return Anser.ansiToJson(text.replace(OTHER_CODES, ""), { use_classes: true, remove_empty: true });
}

export function uncoloured(text: string): string {
  return piecesOf(text)
    .map(({ content }) => content)
    .join("");
}

export function Coloured({ text }: { text: string }) {
  const pieces = useMemo(() => piecesOf(text.replace(/\r+\n?/g, "\n")), [text]);
  if (pieces.length > MOST_PIECES) return uncoloured(text);
  // Only colour and weight are taken, so that no output can hide a part of itself.
  return pieces.map(({ content, fg, decorations }, index) => {
    const isBold = decorations.includes("bold");
    if (!fg && !isBold) return content;
    return (
      <span key={index} data-colour={fg?.split("-").at(-1)} data-bold={isBold || undefined}>
        {content}
      </span>
    );
  });
}

export function Output({ text }: { text: string }) {
  const plain = useMemo(() => uncoloured(text), [text]);
  return (
    <Copyable text={plain} label="Copy output">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it */}
      <pre className={DRAWN.test(plain) ? "code drawn" : "code"} tabIndex={0}>
        <Coloured text={text} />
      </pre>
    </Copyable>
  );
}
