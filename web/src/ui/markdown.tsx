/** A model's text. HTML in it stays text, an image is never loaded, and a link leads only to the web. */
import "./markdown.css";
import { ImageOff } from "lucide-react";
import { type ComponentProps, isValidElement, memo, type ReactElement } from "react";
import ReactMarkdown, { type Components } from "react-markdown";
import remarkGfm from "remark-gfm";
import { Boundary } from "./boundary.tsx";
import { CopyButton } from "./copy.tsx";
import { Highlighted } from "./highlighted.tsx";
import { htmlAsCode, isTooHeavy, UNFENCED } from "./markdown-source.ts";
import { Coloured, uncoloured } from "./output.tsx";

/** Escapes that a parser added are taken out again. */
function readable(href: string): string {
  try {
    return decodeURI(href);
  } catch {
    return href;
  }
}

function Link({ href = "", children }: ComponentProps<"a">) {
  if (/^(https?:\/\/|mailto:)/i.test(href)) {
    return (
      <a href={href} title={href} target="_blank" rel="noreferrer">
        {children}
      </a>
    );
  }
  // The page cannot open a file, so it says which one is meant.
  const isPath = /^(file:|[^#:]+(:\d|#|$))/i.test(href);
  if (!isPath) return children;
  const path = readable(href);
  const label = isValidElement<{ children?: unknown }>(children) ? children.props.children : children;
  if (label === path) return <code>{path}</code>;
  return (
    <>
      {children} (<code>{path}</code>)
    </>
  );
}

function CodeBlock({ children }: ComponentProps<"pre">) {
  const { className = "", children: text = "" } = (children as ReactElement<ComponentProps<"code">>).props;
  const code = String(text);
  const language = className.replace("language-", "");
  const isUnfenced = language === UNFENCED;
  return (
    <div className="code-block">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it */}
      <pre className={isUnfenced ? "verbatim" : undefined} tabIndex={0}>
        <code>
          {language && !code.includes("\x1b") ? (
            <Highlighted code={code} language={isUnfenced ? "html" : language} />
          ) : (
            <Coloured text={code} />
          )}
        </code>
      </pre>
      <CopyButton text={uncoloured(code)} label="Copy" />
    </div>
  );
}

const plugins = [remarkGfm, htmlAsCode];
/** `Link` decides what becomes of an address. */
const asWritten = (url: string) => url;
const components: Components = {
  a: Link,
  pre: CodeBlock,
  img: ({ src, alt }) => (
    <Link href={String(src)}>
      <ImageOff /> {alt || "Image"}
    </Link>
  ),
  input: ({ checked }) => (checked ? "☑" : "☐"),
  // The page's own headings rank above any that a model writes.
  h1: "h3",
  h2: "h3",
};

export const Markdown = memo(function Markdown({ text }: { text: string }) {
  const plain = <p>{text}</p>;
  return (
    <div className="markdown">
      {isTooHeavy(text) ? (
        plain
      ) : (
        <Boundary fallback={plain}>
          <ReactMarkdown remarkPlugins={plugins} components={components} urlTransform={asWritten}>
            {text}
          </ReactMarkdown>
        </Boundary>
      )}
    </div>
  );
});
