import "./progress.css";
import type { Execution } from "../api/types.ts";
import { Spelled } from "../ui/spelled.tsx";
import { Mark } from "../ui/status.tsx";

/** The jobs and servers that open runs have going. */
export function BackgroundCommands({ executions }: { executions: Execution[] }) {
  const commands = executions.flatMap((run) =>
    (run.background ?? []).map((command) => ({ ...command, key: `${run.id} ${command.id}` })),
  );
  if (!commands.length) return null;
  return (
    <ul className="item background" aria-label="Background commands">
      {commands.map(({ key, id, kind, command }) => (
        <li key={key}>
          <Mark state="running" />
          <b>{kind === "job" ? `Job ${id}` : `Server ${id}`}</b>
          <code className="clip in-order">
            <Spelled text={command} />
          </code>
          <span className="faint">{kind === "job" ? "The run waits for it" : "It ends with the run"}</span>
        </li>
      ))}
    </ul>
  );
}
