import { vi } from "vitest";
import { z } from "zod";
import { defineTool } from "../../src/tools/tool.ts";
import { thinker, world } from "../support/world.ts";

export const until = (test) => vi.waitUntil(test, { timeout: 30_000, interval: 10 });

export const button = (message, label) => message.buttons.find((each) => each.label === label);

/** A daemon with the channel `phone`, whose agent `boss` needs approval to pay. */
export async function chatting(phone, boss, { entry, agents, roles, config, ...options }: any = {}) {
  const payments = [];
  const input = z.object({ to: z.string() });
  const pay = defineTool({ name: "pay", description: "Pays.", input, run: ({ to }) => payments.push(to) && "paid" });
  const channels = { phone: { ...phone.entry, ...entry }, ...config?.channels };
  const w = await world({
    agents: { boss: thinker("boss", { tools: ["pay", "atn_core"], approve: ["pay"] }), ...agents },
    roles: { boss, ...roles },
    config: { defaults: { provider: "main", agent: "boss" }, ...config, channels },
    tools: [pay],
    ...options,
  });
  const texts = (to?) => phone.shown(to).map(({ text }) => text);
  return Object.assign(w, {
    payments,
    texts,
    sees: (part, to?) => until(() => phone.shown(to).find(({ text }) => text.includes(part))),
    request: (to?) => until(() => phone.shown(to).find(({ buttons }) => buttons.length)),
    health: async () => (await w.call("list_channels"))[0],
    /** Resolves once all that was said has been read, worked on and answered. */
    async settled() {
      await until(() => !phone.unconfirmed?.());
      await w.idle();
      await until(async () => (await w.call("list_channels")).every(({ unsent }) => !unsent));
    },
    tell: (content) => w.call("post_message", { target: "user", content }),
  });
}
