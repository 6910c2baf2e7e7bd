/** Makes a run's home and the owner's share one set of budgets, by telling each what the other has spent. */
import type { Client } from "../runtime/client.ts";
import { AMOUNTS, type SpendRow } from "../store/ledger.ts";

export interface SharedSpend {
  /** Brings both homes up to date. Two calls must not overlap. */
  sync(run: Client): Promise<void>;
  /** What the run itself had spent at the last `sync`. */
  own(): SpendRow[];
}

/** The owner's home is open only for a moment each time, since no host can start in it meanwhile. */
export function shareSpend(openOwner: () => Promise<Client>): SharedSpend {
  let exported: SpendRow[] = [];
  let imported: SpendRow[] = [];
  return {
    own: () => exported,
    async sync(run) {
      const own = minus(await run.call("list_spend", {}), imported);
      const owner = await openOwner();
      try {
        const rows = minus(own, exported);
        if (rows.length) await owner.call("record_spend", { rows });
        exported = own;
        const others = minus(await owner.call("list_spend", {}), exported);
        await run.call("record_spend", { rows: minus(others, imported) });
        imported = others;
      } finally {
        await owner.close();
      }
    },
  };
}

function minus(rows: SpendRow[], counted: SpendRow[]): SpendRow[] {
  const keyOf = ({ hour, provider, model }: SpendRow) => JSON.stringify([hour, provider, model]);
  const byKey = new Map(counted.map((row) => [keyOf(row), row]));
  return rows.flatMap((row) => {
    const before = byKey.get(keyOf(row));
    const rest = { ...row };
    for (const name of AMOUNTS) rest[name] = Math.max(0, row[name] - (before?.[name] ?? 0));
    // Subtracting dollars leaves rounding errors, which are no spend.
    return AMOUNTS.some((name) => rest[name] > 1e-9) ? [rest] : [];
  });
}
