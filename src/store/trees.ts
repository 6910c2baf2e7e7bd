/**
 * In a cluster, a transaction locks one tree of agents, and those of different trees run side by side. Whatever would
 * write to another tree throws `OutsideTree` first, and is done again in a transaction that runs alone. So every rule
 * can be written as if no other transaction ran beside it.
 */
import type { Agent } from "../core/records.ts";
import { agentRows } from "./agent-rows.ts";
import type { ReadAhead } from "./read-ahead.ts";
import type { Database, Transaction } from "./store.ts";

export class OutsideTree extends Error {
  /** The tree that the transaction should have locked, if that was all that was wrong. */
  readonly tree: string | undefined;

  constructor(tree?: string) {
    super("This transaction may write to only one tree.");
    this.tree = tree;
  }
}

/** In place of an agent's id, for a transaction that writes only what no tree writes: folders, and the counters of telemetry and health. */
export const NO_TREE = "(atn)";

export const treeOf = ({ id, ancestors }: Pick<Agent, "id" | "ancestors">) => ancestors[0] ?? id;

/** Makes sure that no other transaction writes to these agents' trees. */
export async function hold(tx: Transaction, ...agentIds: string[]): Promise<void> {
  if (tx.tree === undefined) return;
  const found = await Promise.all(agentIds.map((id) => agentRows.find(tx, id)));
  if (found.some((agent) => !agent || treeOf(agent) !== tx.tree)) throw new OutsideTree();
}

/** Makes sure that no other transaction writes at all. */
export function holdAll(tx: Transaction): void {
  if (tx.tree !== undefined) throw new OutsideTree();
}

const MOST_REMEMBERED = 10_000;

/** Runs work in an agent's tree, and again alone if it goes beyond that. */
export function inTrees(database: Database) {
  // An id such as `boss.2.1` says which tree it is in, unless `boss` has a parent.
  const trees = new Map<string, string>();

  async function check(tx: Transaction, agentId: string, readAhead?: ReadAhead): Promise<void> {
    const [agent] = await Promise.all([agentRows.find(tx, agentId), readAhead?.(tx)]);
    if (agent && treeOf(agent) === tx.tree) return;
    if (trees.size >= MOST_REMEMBERED) trees.clear();
    if (agent) trees.set(agentId, treeOf(agent));
    throw new OutsideTree(agent && treeOf(agent));
  }

  return async function transact<T>(
    work: (tx: Transaction) => Promise<T>,
    agentId?: string,
    readAhead?: ReadAhead,
  ): Promise<T> {
    let tree = (agentId && (trees.get(agentId) ?? agentId.split(".")[0])) || undefined;
    for (;;) {
      try {
        return await database.transact(async (tx) => {
          if (tree && agentId && agentId !== NO_TREE) await check(tx, agentId, readAhead);
          return work(tx);
        }, tree);
      } catch (error) {
        if (!(error instanceof OutsideTree)) throw error;
        tree = error.tree;
      }
    }
  };
}
