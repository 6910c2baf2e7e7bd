/** Tools' inputs and results, as plain text. */
import "./values.css";
import { diffLines } from "diff";
import { type ReactNode, useMemo } from "react";
import { Copyable } from "./copy.tsx";
import { Output } from "./output.tsx";
import { Spelled } from "./spelled.tsx";

export function Code({ children }: { children: ReactNode }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it
    <pre className="code" tabIndex={0}>
      {children}
    </pre>
  );
}

function Value({ value }: { value: unknown }) {
  return (
    <Code>
      <Spelled text={typeof value === "string" ? value : (JSON.stringify(value, null, 2) ?? "")} />
    </Code>
  );
}

/** `printed` names the fields that hold what a program printed. */
export function Fields({ value, printed }: { value: unknown; printed?: string[] }) {
  if (!value || typeof value !== "object" || Array.isArray(value)) return <Value value={value} />;
  return (
    <dl className="fields">
      {Object.entries(value).map(([name, field]) => (
        <div key={name} data-name={name}>
          <dt>
            <Spelled text={name} />
          </dt>
          <dd>{printed?.includes(name) ? <Output text={String(field)} /> : <Value value={field} />}</dd>
        </div>
      ))}
    </dl>
  );
}

export interface Edit {
  before: string;
  after: string;
}

/** The change that a call makes to a file, if that is what it does. */
export function editIn(tool: string, input: unknown): Edit | undefined {
  const { old_string: before, new_string: after, content } = Object(input);
  if (tool === "edit_file" && typeof before === "string" && typeof after === "string") {
    return { before, after };
  }
  return tool === "write_file" && typeof content === "string" ? { before: "", after: content } : undefined;
}

const ended = (text: string) => (text && !text.endsWith("\n") ? `${text}\n` : text);

export function changesIn({ before, after }: Edit) {
  const lines = (value: string) => ({ value, count: value.split("\n").length - 1, added: false, removed: false });
  const [old, fresh] = [ended(before), ended(after)];
  // Texts that differ this much would take long to compare, and read better whole.
  const changes = diffLines(old, fresh, { maxEditLength: 500 });
  return (
    changes ?? [
      { ...lines(old), removed: true },
      { ...lines(fresh), added: true },
    ]
  );
}

export function Diff({ before, after }: Edit) {
  const changes = useMemo(() => changesIn({ before, after }), [before, after]);
  const patch = changes.map(({ value, added, removed }) =>
    value.replace(/[^\n]*\n/g, `${added ? "+" : removed ? "-" : " "}$&`),
  );
  return (
    <Copyable text={patch.join("")} label="Copy diff">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it */}
      <pre className="code diff" tabIndex={0}>
        {changes.map(({ value, added, removed }, index) => {
          const [Tag, sign] = added
            ? (["ins", "+"] as const)
            : removed
              ? (["del", "−"] as const)
              : (["span", " "] as const);
          const text = `${sign} ${value.slice(0, -1).replaceAll("\n", `\n${sign} `)}`;
          return (
            value && (
              <Tag key={index}>
                <Spelled text={text} />
              </Tag>
            )
          );
        })}
      </pre>
    </Copyable>
  );
}

/** All of a call's input, with an edit as a diff. */
export function Input({ tool, input }: { tool: string; input: unknown }) {
  const edit = editIn(tool, input);
  if (!edit) return <Fields value={input} />;
  const rest = Object.entries(input as object).filter(([name]) => !/^(old_string|new_string|content)$/.test(name));
  return (
    <>
      <Fields value={Object.fromEntries(rest)} />
      <Diff {...edit} />
    </>
  );
}
