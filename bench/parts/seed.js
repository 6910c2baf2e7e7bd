/**
 * Fills a home with finished agents: `seed.js HOME COUNT [PARENT]`. Each is created, started, answered and closed by
 * the operations that the engine uses, but with no worker and no model, which would take several times as long.
 */

import { OWNER } from "../../dist/core/definition.js";
import { createSecrets } from "../../dist/core/secrets.js";
import { inboxMessageOf } from "../../dist/core/transcript.js";
import { readConfig } from "../../dist/definitions/config.js";
import { createAgent } from "../../dist/operations/create-agent.js";
import { openBackend } from "../../dist/runtime/backend.js";
import * as entries from "../../dist/store/entries.js";
import * as executions from "../../dist/store/executions.js";
import * as messages from "../../dist/store/messages.js";
import { createStore } from "../../dist/store/store.js";
import { admit } from "../../dist/supervisor/admit.js";
import { close } from "../../dist/supervisor/close.js";
import { systemClock } from "../../dist/system/clock.js";

const IN_A_COMMIT = 1000;

const [home, count, parent_id] = [process.argv[2], Number(process.argv[3]), process.argv[4]];
const { config } = await readConfig(home, {});
const store = createStore(await openBackend(home, config), {
  ...{ home, config, secrets: createSecrets([]), clock: systemClock },
});

async function addFinished(tx) {
  const { execution_id } = await createAgent.run(tx, { id: OWNER }, { prompt: "Do your part.", parent_id });
  const execution = await admit(tx, await executions.get(tx, execution_id));
  const add = (body) => entries.append(tx, execution, execution.conversation, body);
  const [task] = await messages.unread(tx, execution_id);
  await messages.update(tx, task.id, { is_read: true });
  await add({ kind: "message", message: inboxMessageOf(task), task: "opening" });
  const text = "Done.";
  const tokens = { input: 0, cache_read: 0, cache_write: 0, output: 0 };
  const from = { provider: "bench", model: "scripted" };
  await add({ kind: "reply", ...from, parts: [{ type: "text", text }], stop: "end", tokens, cost_usd: 0 });
  await executions.update(tx, execution_id, { used_model: true });
  await close(tx, [execution], { status: "completed", output: { text }, silent: true });
}

if (parent_id) await store.transact((tx) => createAgent.run(tx, { id: OWNER }, { id: parent_id }));
for (let made = 0; made < count; made += IN_A_COMMIT) {
  await store.transact(async (tx) => {
    for (let n = made; n < Math.min(made + IN_A_COMMIT, count); n++) await addFinished(tx);
  });
}
await store.close();
