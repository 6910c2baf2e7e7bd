import { type ReactNode, useState } from "react";
import { OWNER } from "../api/types.ts";
import { resync } from "../live/connection.ts";
import { useRoster } from "../state/roster.ts";
import { Dialog } from "../ui/dialog.tsx";

/** These lists also change with no event, as by a command in a terminal. */
export const EVERY_MS = 4000;

interface RemovalProps {
  label: string;
  question: string;
  action(): Promise<unknown>;
  children: ReactNode;
}

/** A button that takes a row off its list, after asking. */
export function Removal({ label, question, action, children }: RemovalProps) {
  const [isAsking, setAsking] = useState(false);
  return (
    <>
      <button type="button" className="button" onClick={() => setAsking(true)}>
        {label}
      </button>
      {isAsking && (
        <Dialog
          title={question}
          verb={label}
          isDangerous
          action={() => action().finally(resync)}
          onClose={() => setAsking(false)}
        >
          {children}
        </Dialog>
      )}
    </>
  );
}

/** The owner's own agents, for a `select`. A value is `prefix` and the agent's id. */
export function AgentOptions({ prefix = "" }: { prefix?: string }) {
  const rows = useRoster(({ rows }) => rows);
  return [...rows.values()]
    .filter(({ parent_id, status }) => parent_id === OWNER && status !== "completed")
    .map(({ id, title }) => (
      <option key={id} value={prefix + id}>
        {title}
      </option>
    ));
}
