/** Without its key an execution would fail for good, so a key that was forgotten stops a process from hosting. */
import { AtnError, isRefusal } from "../core/errors.ts";
import { fingerprint } from "../core/text.ts";
import type { World } from "../engine/context.ts";
import * as executions from "../store/executions.ts";
import { checkRunnable } from "./checks.ts";

const PAGE = 200;

/** Checks each open execution, at any depth, by the definition that it began with. */
export async function checkUnfinished(world: World): Promise<void> {
  const ids = await world.store.read(executions.openIds);
  const checked = new Set<string>();
  for (let at = 0; at < ids.length; at += PAGE) {
    const page = ids.slice(at, at + PAGE);
    const found = await world.store.read((tx) => Promise.all(page.map((id) => executions.findOpen(tx, id))));
    for (const { agent_id, definition } of found.filter((execution) => execution !== undefined)) {
      // Thousands of children may need the same, and finding a model can mean asking a server.
      const { provider, model, tools, approve, steps } = definition;
      const needs = fingerprint([provider, model, tools, approve, steps]);
      if (checked.has(needs)) continue;
      checked.add(needs);
      await checkRunnable(world, definition).catch((error) => {
        if (!isRefusal(error)) throw error;
        const advice = `To abandon that work, run \`atn interrupt ${agent_id}\`.`;
        throw new AtnError("invalid", `${agent_id} has unfinished work, and cannot go on: ${error.message} ${advice}`);
      });
    }
  }
}
