import { ChevronRight } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { ResultOf } from "../api/types.ts";
import { capital } from "../ui/format.ts";
import { Spelled } from "../ui/spelled.tsx";
import type { FilePatch } from "./patch.ts";

const LOOKS = { added: ["ins", "+ "], removed: ["del", "− "], same: ["span", "  "], gap: ["small", ""] } as const;

function Patch({ patch }: { patch: FilePatch | undefined }) {
  if (!patch) return <p className="faint">The whole diff is too long, and this file was left out.</p>;
  const { blocks, notes } = patch;
  return (
    <>
      {(notes.length > 0 || !blocks.length) && <p className="faint">{notes.join(" ") || "No lines to show."}</p>}
      {blocks.length > 0 && (
        <pre className="code diff">
          {blocks.map(({ kind, lines }, index) => {
            const [Tag, sign] = LOOKS[kind];
            return (
              lines.length > 0 && (
                <Tag key={index}>
                  <Spelled text={lines.map((line) => sign + line).join("\n")} />
                </Tag>
              )
            );
          })}
        </pre>
      )}
    </>
  );
}

interface Props {
  file: ResultOf<"get_diff">["files"][number];
  patch: FilePatch | undefined;
  beginsOpen: boolean;
  children?: ReactNode;
}

export function ChangedFile({ file: { path, change }, patch, beginsOpen, children }: Props) {
  const [isOpen, setOpen] = useState(beginsOpen);
  return (
    <li className="changed-file">
      <button type="button" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        <ChevronRight />
        <code>
          <Spelled text={path} />
        </code>
        {change !== "changed" && <span className="tag">{capital(change)}</span>}
        <span className="diff-count">
          {Boolean(patch?.added) && <ins>+{patch?.added}</ins>}{" "}
          {Boolean(patch?.removed) && <del>−{patch?.removed}</del>}
        </span>
      </button>
      {children}
      {isOpen && <Patch patch={patch} />}
    </li>
  );
}
