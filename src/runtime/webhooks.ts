import { AtnError } from "../core/errors.ts";
import { SOURCES } from "../core/records.ts";
import * as agents from "../store/agents.ts";
import { encode } from "../store/messages.ts";
import { once } from "../store/receipts.ts";
import type { Store, Tx } from "../store/store.ts";
import { post } from "../supervisor/post.ts";
import type { Receipt } from "../supervisor/route.ts";
import { givingWay } from "../system/give-way.ts";
import type { Fleet } from "./fleet.ts";

interface Delivery {
  /** The sender's own id for it. One that has been seen before is dropped. */
  id?: string | undefined;
  event: string | null;
  body: unknown;
}

export interface Webhooks {
  /** What a request for this agent must be signed with, if it takes any. */
  secretOf(agentId: string): Promise<string | undefined>;
  /** Stores a request whose signature has been checked, as the trigger of an execution of its own. */
  deliver(agentId: string, delivery: Delivery): Promise<Receipt>;
}

export function createWebhooks(store: Store, fleet: Fleet): Webhooks {
  return {
    async secretOf(agentId) {
      const agent = await store.read((tx) => agents.find(tx, agentId));
      return agent && fleet.webhookSecret(agent);
    },
    async deliver(agent_id, { id, event, body }) {
      const data = { event, body };
      const encoded = await givingWay(() => encode({ data }));
      async function trigger(tx: Tx): Promise<Receipt> {
        if (!(await agents.get(tx, agent_id)).spec.webhook)
          throw new AtnError("missing", `${agent_id} has no webhook.`);
        const provenance = { origin: "webhook", hops: 0, untrusted: true } as const;
        return post(tx, {
          agent_id,
          source: SOURCES.webhook,
          type: "trigger",
          priority: "normal",
          data,
          encoded,
          provenance,
        });
      }
      return store.transact(
        (tx) => (id ? once(tx, ["delivery", agent_id, id], () => trigger(tx)) : trigger(tx)),
        agent_id,
      );
    },
  };
}
