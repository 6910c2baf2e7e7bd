/** Until when each provider has asked to be left alone. It holds for every process, and across restarts. */
import type { Tx } from "./store.ts";

export function set(tx: Tx, provider: string, until: number): void {
  const onRepeat = "update set until = excluded.until where pauses.until < excluded.until";
  tx.atCommit((sql) =>
    sql.run(`insert into pauses values (?, ?) on conflict (provider) do ${onRepeat}`, provider, until),
  );
  tx.signal({ type: "pause", provider, until });
}

/** No pause is longer, so one that seems to be was set by a clock that has since been put back. */
export const LONGEST_PAUSE_MS = 3_600_000;

export async function clearImpossible(tx: Tx): Promise<void> {
  await tx.run("delete from pauses where until > ?", tx.now + LONGEST_PAUSE_MS);
}

export function current(tx: Tx): Promise<{ provider: string; until: number }[]> {
  return tx.all("select * from pauses where until > ?", tx.now);
}
