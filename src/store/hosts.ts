/** The hosts that the owner has allowed for good, by workspace, and the links that each run has seen. */
import { fingerprint } from "../core/text.ts";
import type { Sql, Tx } from "./store.ts";
import { column } from "./table.ts";

export interface AllowedHost {
  /** Relative to the home, if it is inside it. */
  workspace: string;
  host: string;
  created_at: number;
}

export async function allow(tx: Tx, workspace: string, host: string): Promise<void> {
  await tx.write("insert into hosts values (?, ?, ?) on conflict do nothing", workspace, host, tx.now);
}

export function allowedIn(sql: Sql, workspace: string): Promise<string[]> {
  return column(sql, "select host from hosts where workspace = ?", workspace);
}

export function all(sql: Sql): Promise<AllowedHost[]> {
  return sql.all("select * from hosts order by workspace, host");
}

export async function revoke(sql: Sql, { workspace, host }: AllowedHost): Promise<void> {
  await sql.write("delete from hosts where workspace = ? and host = ?", workspace, host);
}

const hashOf = (link: string) => fingerprint(link).slice(0, 16);

/** One row holds a whole page's links. */
export async function addLinks(sql: Sql, runId: string, links: string[]): Promise<void> {
  await sql.write("insert into links values (?, ?)", runId, links.map(hashOf).join());
}

export async function hasLink(sql: Sql, runId: string, link: string): Promise<boolean> {
  const pages = await column<string>(sql, "select hashes from links where run_id = ?", runId);
  const hash = hashOf(link);
  return pages.some((hashes) => hashes.includes(hash));
}
