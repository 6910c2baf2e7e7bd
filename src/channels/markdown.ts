/** Reads a model's Markdown. HTML stays as the text that it is, and an image becomes a link, which nothing fetches. */
import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { concat, marked, type Styled } from "./styled.ts";

/** The parser's time can grow with the square of a text's length, or of the delimiters in one paragraph. */
const MOST_CHARS = 32_000;
const MOST_DELIMITERS = 500;
/** Other schemes can mention a user, or open an app. */
const SAFE_LINK = /^(https?:\/\/|mailto:)[^\s<>|]{1,1000}$/i;

export function fromMarkdown(source: string): Styled {
  const text = source.toWellFormed();
  const isDense = text
    .split(/\n\s*\n/)
    .some((part) => (part.match(/[*_~[>]|(?<=[-+.)] {1,4})[-+\d]/g)?.length ?? 0) > MOST_DELIMITERS);
  try {
    const styled = isDense || text.length > MOST_CHARS ? undefined : blocks(new Lexer({ gfm: true }).lex(text));
    if (styled?.text.trim()) return styled;
  } catch {
    // Such as lists that are nested deeper than the stack.
  }
  return concat([text]);
}

function blocks(tokens: Token[], indent = "", between = "\n\n"): Styled {
  const parts = (tokens as MarkedToken[]).map((token) => block(token, indent));
  return concat(
    parts.filter(({ text }) => text),
    between,
  );
}

function block(token: MarkedToken, indent: string): Styled {
  switch (token.type) {
    case "space":
    case "checkbox":
      return concat([]);
    case "heading":
      return marked("bold", inline(token.tokens));
    case "paragraph":
    case "text":
      return inline(token.tokens ?? [token]);
    case "code":
      return marked("block", token.text, /^[\w+#-]{1,30}/.exec(token.lang ?? "")?.[0]);
    case "blockquote": {
      // No service nests quotes.
      const { text, marks } = blocks(token.tokens, indent);
      return marked("quote", { text, marks: marks.filter(({ style }) => style !== "quote") });
    }
    case "list":
      return list(token, indent);
    case "table":
      // A phone has no room for columns, so each row is a line.
      return concat([marked("bold", row(token.header)), ...token.rows.map(row)], "\n");
    default:
      return concat([token.raw.trimEnd()]);
  }
}

function list({ ordered, start, items }: Tokens.List, indent: string): Styled {
  const lines = items.map(({ task, checked, tokens }, index) => {
    const bullet = ordered ? `${Number(start) + index}.` : "•";
    const box = task ? (checked ? "☑ " : "☐ ") : "";
    return concat([`${indent}${bullet} ${box}`, blocks(tokens, `${indent}    `, "\n")]);
  });
  return concat(lines, "\n");
}

function row(cells: Tokens.TableCell[]): Styled {
  return concat(
    cells.map(({ tokens }) => inline(tokens)),
    " | ",
  );
}

function inline(tokens: Token[]): Styled {
  return concat((tokens as MarkedToken[]).map(span));
}

function span(token: MarkedToken): Styled | string {
  switch (token.type) {
    case "strong":
      return marked("bold", inline(token.tokens));
    case "em":
      return marked("italic", inline(token.tokens));
    case "del":
      // One tilde means "about" far more often.
      return token.raw.startsWith("~~") ? marked("strike", inline(token.tokens)) : token.raw;
    case "codespan":
      return marked("code", token.text);
    case "link":
    case "image":
      if (!SAFE_LINK.test(token.href) || !/^!?\[/.test(token.raw)) return token.raw;
      return marked("link", inline(token.tokens).text || token.href, token.href);
    case "escape":
      return token.text;
    case "br":
      return "\n";
    case "checkbox":
      return "";
    default:
      return token.raw;
  }
}
