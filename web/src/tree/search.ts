import type { Row } from "../api/types.ts";
import { labelOf, type Need, type State, stateOf } from "../ui/status.tsx";

/** What the page calls a state elsewhere, beside its label. */
const ALSO: Partial<Record<State, string>> = { error: "failed", stopped: "killed interrupted" };

/** The agents in whose title, id or state every word is found. `asking` are those that wait for the owner. */
export function matching(rows: Iterable<Row>, asking: ReadonlyMap<string, Need>, search: string): Row[] {
  const words = search.toLowerCase().split(/\s+/);
  return [...rows].filter((row) => {
    const state = stateOf(row, asking.get(row.id));
    const text = `${row.title} ${row.id} ${row.status} ${labelOf(state)} ${ALSO[state] ?? ""}`.toLowerCase();
    return words.every((word) => text.includes(word));
  });
}

/** The match that is most likely meant. Of those that are as good, it is the first. */
export function bestOf(matches: Row[], search: string): Row | undefined {
  const wanted = search.toLowerCase();
  return (
    matches.find(({ title }) => title.toLowerCase() === wanted) ??
    matches.find(({ id }) => id.toLowerCase() === wanted) ??
    matches[0]
  );
}
