import { TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import type { FileError, Row } from "../api/types.ts";
import { useFleet } from "../state/fleet.ts";
import { useRoster } from "../state/roster.ts";
import { hrefOf } from "../state/route.ts";
import { Empty } from "../ui/controls.tsx";

/** The id that an agent file has by its place. */
const idAt = (path: string) => /^agents\/([^/]+?)(?:\/agent)?\.ya?ml$/.exec(path)?.[1];

export const useFileErrors = () => useFleet(({ status }) => status?.file_errors);

function Lines({ errors }: { errors: FileError[] }) {
  return (
    <ul>
      {errors.map(({ path, line, message }, index) => (
        <li key={index}>
          <code>{line ? `${path}:${line}` : path}</code> {message}
        </li>
      ))}
    </ul>
  );
}

/** For the whole home, since a file that has never loaded has no agent to show it. */
export function FileErrors() {
  const errors = useFileErrors();
  if (!errors?.length) return null;
  const { size } = new Set(errors.map(({ path }) => path));
  return (
    <details className="file-errors">
      <summary>{size === 1 ? "An agent file" : `${size} agent files`} did not load</summary>
      <Lines errors={errors} />
    </details>
  );
}

export function BrokenFile({ errors }: { errors: FileError[] | undefined }) {
  if (!errors?.length) return null;
  return (
    <div className="file-errors" role="alert">
      <p>
        <TriangleAlert /> Its file has an error. Until you mend it, the agent runs its last good definition, and cannot
        be changed here.
      </p>
      <Lines errors={errors} />
    </div>
  );
}

export function GoneFile({ row }: { row: Row }) {
  if (!row.is_file_gone) return null;
  return (
    <div className="file-errors" role="alert">
      <p>
        <TriangleAlert /> Its file, <code>{row.file}</code>, is gone, so it is off. Put the file back, or remove the
        agent.
      </p>
    </div>
  );
}

export function FileTag({ row }: { row: Row }) {
  const isBroken = useFleet(({ status }) =>
    status?.file_errors.some(({ path }) => path === row.file || idAt(path) === row.id),
  );
  if (!isBroken && !row.is_file_gone) return null;
  return <span className="tag warning">{isBroken ? "File error" : "File gone"}</span>;
}

/** The files that have never loaded, where their agents would be. */
export function Unloaded() {
  const errors = useFileErrors();
  const rows = useRoster(({ rows }) => rows);
  if (!errors?.length) return null;
  const loaded = new Set([...rows.values()].map(({ file }) => file));
  const ids = new Set(errors.flatMap(({ path }) => (loaded.has(path) ? [] : (idAt(path) ?? []))));
  const missing = [...ids].filter((id) => !rows.has(id) && /^[\w.-]+$/.test(id));
  if (!missing.length) return null;
  return (
    <section className="unloaded" aria-label="Agents that did not load">
      {missing.map((id) => (
        <a key={id} href={hrefOf(id)}>
          <span className="clip">{id}</span> <span className="tag warning">File error</span>
        </a>
      ))}
    </section>
  );
}

/** Says why there is no agent with this id, if its file is the cause. Otherwise it shows `children`. */
export function NeverLoaded({ id, children }: { id: string; children: ReactNode }) {
  const errors = useFileErrors()?.filter(({ path }) => idAt(path) === id);
  if (!errors?.length) return children;
  return (
    <Empty icon={TriangleAlert} title="Its file did not load">
      <p>The agent appears as soon as you mend it.</p>
      <Lines errors={errors} />
    </Empty>
  );
}
