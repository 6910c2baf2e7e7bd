/** Which runs of the agent on show have changed files. One reading serves its tab and every ending in its feed. */
import { useEffect } from "react";
import { create } from "zustand";
import type { Execution, ResultOf } from "../api/types.ts";
import { hrefOf } from "../state/route.ts";
import { useCall } from "../state/use-call.ts";
import { dotted, plural } from "../ui/format.ts";

export type ChangedRun = ResultOf<"list_changes">[number];

export const useChangedRuns = create<{ runs?: ChangedRun[] | undefined }>(() => ({}));

/** Returns whether there are any. */
export function useFollowChanges(id: string): boolean {
  const { data: runs } = useCall(
    "list_changes",
    { agent_id: id },
    ({ agent_id, type }) => agent_id === id && /^execution\.(completed|failed|killed)/.test(type),
  );
  useEffect(() => {
    useChangedRuns.setState({ runs });
    return () => useChangedRuns.setState({ runs: undefined });
  }, [runs]);
  return Boolean(runs?.length);
}

export const changesText = ({ files, undone }: ChangedRun) =>
  dotted(`${plural(files, "file")} changed`, undone && "undone");

export function ChangesLink({ execution: { id, agent } }: { execution: Execution }) {
  const run = useChangedRuns(({ runs }) => runs?.find(({ execution_id }) => execution_id === id));
  if (!run) return null;
  return (
    <a className="changes-link" href={hrefOf(agent, "changes", { execution: id })}>
      {changesText(run)}
    </a>
  );
}
