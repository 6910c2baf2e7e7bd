import type { Agent } from "../core/records.ts";
import { table } from "./table.ts";

/** For `agents.ts` and `trees.ts` alone. */
export const agentRows = table<Agent>("agents", {
  json: ["ancestors", "spec", "files", "authors", "seen"],
  flags: ["one_shot", "exposed", "has_file"],
});
