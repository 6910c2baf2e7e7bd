/** The operations that show the channels, and say who is the owner on them. */

import { randomBytes } from "node:crypto";
import { z } from "zod";
import { missingVariable, PAIRING_MS } from "../core/channels.ts";
import type { ChannelEntry } from "../core/config.ts";
import { AtnError } from "../core/errors.ts";
import { fingerprint, iso } from "../core/text.ts";
import * as agents from "../store/agents.ts";
import * as channels from "../store/channels.ts";
import * as outbox from "../store/outbox.ts";
import type { Tx } from "../store/store.ts";
import { ownersOf } from "../supervisor/outbox.ts";
import { defineHostOperation, defineOperation, Label, ownerOnly } from "./operation.ts";

const OfChannel = z.strictObject({ name: Label.describe("The channel's name in the config") });

function chatChannel(tx: Tx, name: string) {
  const { channels } = tx.settings.config;
  const entry = Object.hasOwn(channels, name) ? channels[name] : undefined;
  if (!entry) throw new AtnError("missing", `There is no channel "${name}". \`atn channels\` lists them.`);
  if (entry.type !== "ntfy") return entry;
  throw new AtnError("invalid", `${name} is an ntfy topic, which has no users. Subscribe to it in the ntfy app.`);
}

async function channelView(tx: Tx, name: string, entry: ChannelEntry, isDaemon: boolean) {
  const stored = await channels.find(tx, name);
  // A daemon that was killed has left its last state behind.
  const isHeld = tx.node ? (stored?.held_until ?? 0) > tx.now : isDaemon;
  const state = isHeld ? stored : undefined;
  const agent = entry.type === "ntfy" ? null : (entry.agent ?? tx.settings.config.defaults.agent);
  const noAgent = agent && !(await agents.find(tx, agent)) ? `There is no agent "${agent}" to answer.` : undefined;
  const problem = missingVariable(entry) ?? state?.receive_problem ?? state?.send_problem ?? noAgent ?? null;
  const working = state?.connected ? "connected" : isHeld || isDaemon ? "connecting" : "off";
  return {
    name,
    type: entry.type,
    agent,
    status: problem ? ("failing" as const) : (working as "connected" | "connecting" | "off"),
    problem,
    node: state?.holder || null,
    owners: entry.type === "ntfy" ? null : await ownersOf(tx, name),
    unsent: await outbox.countUnsent(tx, name),
  };
}

export const listChannels = defineHostOperation({
  description: "List the channels, each with its health, its owners and how many messages wait to be sent.",
  input: z.strictObject({}),
  route: "GET /channels",
  run: ({ store, isDaemon }) =>
    store.read((tx) =>
      Promise.all(
        Object.entries(tx.settings.config.channels).map(([name, entry]) => channelView(tx, name, entry, isDaemon)),
      ),
    ),
});

export const pairChannel = defineOperation({
  description:
    "Make a code that is good once, for ten minutes. Whoever sends it to the bot in a private chat is the owner there.",
  input: OfChannel,
  route: "POST /channels/:name/pair",
  access: "write",
  allowed: ownerOnly,
  async run(tx, _, { name }) {
    chatChannel(tx, name);
    const code = `atn-${randomBytes(8).toString("hex")}`;
    await channels.update(tx, name, { code_hash: fingerprint(code), code_until: tx.now + PAIRING_MS });
    return { code, expires_at: iso(tx.now + PAIRING_MS) };
  },
});

export const unpairChannel = defineHostOperation({
  description: "Remove an owner from a channel, and from its `owners` in the config.",
  input: OfChannel.extend({
    user: Label.or(z.number().int())
      .optional()
      .describe("The user's id. Leave it out if the channel has only one owner"),
  }),
  route: "POST /channels/:name/unpair",
  async run({ store, reload }, { name, user: given }) {
    const { entry, owners } = await store.read(async (tx) => ({
      entry: chatChannel(tx, name),
      owners: await ownersOf(tx, name),
    }));
    const user = given === undefined && owners.length === 1 ? owners[0] : given?.toString();
    if (!user || !owners.includes(user)) {
      const problem = user ? `${user} is not an owner on ${name}` : `Say which user to unpair from ${name}`;
      throw new AtnError(user ? "missing" : "invalid", `${problem}. Its owners are: ${owners.join(", ") || "none"}.`);
    }
    if (entry.owners.includes(user)) {
      const { dropOwner } = await import("../definitions/config-channels.ts");
      dropOwner(store.settings.home, name, user);
      await reload();
    }
    await store.transact((tx) => channels.unpair(tx, name, user));
    if ((await store.read((tx) => ownersOf(tx, name))).includes(user))
      throw new AtnError("refused", `The config that lists ${user} is still in force. \`atn reload\` says why.`);
    return { name, unpaired: user };
  },
});
