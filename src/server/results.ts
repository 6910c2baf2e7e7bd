/** What the API answers with. `npm run schemas` turns these types into `schemas/results.json`. */
import { readFileSync } from "node:fs";
import type { AtnEvent } from "../core/events.ts";
import type { CallName, ResultOf } from "../runtime/client.ts";
import type { Webhooks } from "../runtime/webhooks.ts";
import { PACKAGE } from "../system/package.ts";

/** By `operationId`. */
export type Results = { [Name in CallName]: ResultOf<Name> } & {
  follow_events: AtnEvent;
  deliver_webhook: Awaited<ReturnType<Webhooks["deliver"]>>;
};

export interface ResultSchemas {
  results: Record<string, object>;
  /** The named types that results refer to. It lies where an OpenAPI document has them. */
  components: { schemas: Record<string, object> };
}

export function readResultSchemas(): ResultSchemas {
  return JSON.parse(readFileSync(new URL("schemas/results.json", PACKAGE), "utf8"));
}
