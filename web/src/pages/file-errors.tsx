import { TriangleAlert } from "lucide-react";
import type { FileError } from "../api/types.ts";
import { useFleet } from "../state/fleet.ts";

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
  const errors = useFleet(({ status }) => status?.file_errors);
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
