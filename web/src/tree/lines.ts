/** The tree as the flat list that is on screen. */
import { OWNER, type Row } from "../api/types.ts";
import type { Rows } from "../state/roster.ts";
import { type Need, type State, stateOf } from "../ui/status.tsx";
import { matching } from "./search.ts";

/** What a folded row must not hide. */
export const NOTABLE: State[] = ["approval", "question", "error", "waiting"];

export interface Line {
  row: Row;
  level: number;
  /** Its place among its siblings, from 1, and their number. */
  position: number;
  siblings: number;
  children: number;
  isOpen: boolean;
  /** The search found it, and not merely one beneath it. */
  isMatch: boolean;
  /** How many agents in each state are folded away beneath it. */
  folded: Partial<Record<State, number>>;
}

function withAncestors(rows: Rows, some: Iterable<Row>): Set<Row> {
  const kept = new Set<Row>();
  for (const row of some) {
    for (let at: Row | undefined = row; at && !kept.has(at); at = rows.get(at.parent_id)) kept.add(at);
  }
  return kept;
}

export function linesOf(
  rows: Rows,
  asking: ReadonlyMap<string, Need>,
  collapsed: ReadonlySet<string>,
  search: string,
): Line[] {
  const matches = new Set(search ? matching(rows.values(), asking, search) : []);
  const families = Map.groupBy(search ? withAncestors(rows, matches) : rows.values(), (row) => row.parent_id);
  const lines: Line[] = [];

  function countBeneath(parentId: string, counts: Line["folded"] = {}): Line["folded"] {
    for (const row of families.get(parentId) ?? []) {
      const state = stateOf(row, asking.get(row.id));
      counts[state] = (counts[state] ?? 0) + 1;
      countBeneath(row.id, counts);
    }
    return counts;
  }

  function add(parentId: string, level: number): void {
    const family = families.get(parentId)?.sort((a, b) => a.seq - b.seq) ?? [];
    for (const [index, row] of family.entries()) {
      const children = families.get(row.id)?.length ?? 0;
      const isOpen = children > 0 && (Boolean(search) || !collapsed.has(row.id));
      lines.push({
        row,
        level,
        position: index + 1,
        siblings: family.length,
        children,
        isOpen,
        isMatch: matches.has(row),
        folded: isOpen ? {} : countBeneath(row.id),
      });
      if (isOpen) add(row.id, level + 1);
    }
  }

  add(OWNER, 1);
  return lines;
}
