/** What a backup holds. It is a gzipped tar of plain files and folders, with a manifest. */
import { z } from "zod";
import { STORE_FILE } from "../../core/places.ts";
import { CONFIG_NAMES } from "../../definitions/config.ts";
import { AGENTS } from "../../definitions/layout.ts";

export const MANIFEST = "backup.json";

/** The parts of a home that are copied as they are. */
export const SAVED = [...CONFIG_NAMES, "AGENTS.md", "CLAUDE.md", AGENTS, "skills", "types"];
export const RESTORED = [...SAVED, STORE_FILE];

export const Manifest = z.object({
  format: z.literal(1),
  created_at: z.string(),
  /** A store on PostgreSQL is left to `pg_dump`. `none` is for a home that has never been used. */
  store: z.enum(["sqlite", "postgres", "none"]),
  /** Connectors whose logins were left out: a server may revoke a login when an old token of it is used again. */
  logins: z.array(z.string()),
  /** Symbolic links and their targets. A restore makes them last, so that it never writes through one. */
  links: z.record(z.string(), z.string()),
});
export type Manifest = z.infer<typeof Manifest>;
