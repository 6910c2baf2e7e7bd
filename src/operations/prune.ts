import { z } from "zod";
import { Duration, toMs } from "../core/duration.ts";
import * as agents from "../store/agents.ts";
import * as events from "../store/events.ts";
import * as expiry from "../store/expiry.ts";
import { eraseWithin, sweepConversations } from "../supervisor/remove.ts";
import { defineOperation, ownerOnly } from "./operation.ts";

export const prune = defineOperation({
  description:
    "Delete old finished one-shots, executions with their transcripts, and events. Usage totals, last outputs and " +
    "what a current conversation's model still sees stay. Each call deletes one batch, so repeat it until it deletes nothing.",
  input: z.strictObject({ older_than: Duration.default("30d") }),
  route: "POST /prune",
  access: "write",
  allowed: ownerOnly,
  async run(tx, _, { older_than }) {
    const time = tx.now - toMs(older_than);
    const oneShots = await Promise.all((await expiry.finishedOneShots(tx, time)).map((id) => agents.get(tx, id)));
    return {
      agents: await eraseWithin(tx, oneShots, 4 * expiry.SHARE),
      executions: await expiry.pruneExecutions(tx, time),
      events: await events.expire(tx, time, 10 * expiry.SHARE),
    };
  },
  rest: sweepConversations,
});
