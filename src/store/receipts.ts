import { fingerprint } from "../core/text.ts";
import { keptFrom } from "./expiry.ts";
import type { Tx } from "./store.ts";
import { column, exists } from "./table.ts";

/** Does `work` the first time that it sees a key. After that it only gives the same result. */
export async function once<T>(tx: Tx, key: unknown[], work: () => Promise<T>): Promise<T> {
  const name = fingerprint(key);
  const [earlier] = await column<string>(tx, "select result from receipts where name = ?", name);
  if (earlier !== undefined) return JSON.parse(earlier);
  const result = await work();
  await tx.write("insert into receipts values (?, ?, ?)", name, JSON.stringify(result), await keptFrom(tx, tx.now));
  return result;
}

export function isDone(tx: Tx, key: unknown[]): Promise<boolean> {
  return exists(tx, "receipts where name = ?", fingerprint(key));
}
