/** The commands of a chat. None calls a model. */
import { amountOf } from "../core/budget.ts";
import { OWNER } from "../core/definition.ts";
import type { Agent, Conversation } from "../core/records.ts";
import { getUsage } from "../operations/get-usage.ts";
import { perform } from "../operations/operation.ts";
import { interruptAgent } from "../operations/supervision.ts";
import * as approvals from "../store/approvals.ts";
import * as conversations from "../store/conversations.ts";
import * as executions from "../store/executions.ts";
import * as spend from "../store/spend.ts";
import type { Tx } from "../store/store.ts";
import { close } from "../supervisor/close.ts";
import { reset } from "../supervisor/conversations.ts";

/** Returns the answer, if it needs one. A pipeline has no conversation. */
type Command = (tx: Tx, agent: Agent, conversation: Conversation | undefined) => Promise<string | undefined>;

export const SUMMARIES = {
  new: "Begin a new conversation",
  stop: "Stop the work in this chat",
  status: "Show what is going on",
  usage: "Show what has been spent",
};

const help: Command = async (_, { id }) =>
  [`You are talking to ${id}.`, ...Object.entries(SUMMARIES).map(([name, what]) => `/${name}: ${what}`)].join("\n");

const COMMANDS: Record<keyof typeof SUMMARIES | "help" | "start", Command> = {
  help,
  start: help,

  async new(tx, _, conversation) {
    if (conversation) await reset(tx, conversation);
    return "This is a new conversation.";
  },

  /** Each execution that it ends tells the chat so itself. */
  async stop(tx, agent, conversation) {
    if (!conversation) {
      const { interrupted } = await perform(tx, interruptAgent, { id: OWNER }, { agent_id: agent.id });
      return interrupted.length ? "Stopped." : "Nothing is at work.";
    }
    const open = await openIn(tx, agent, conversation);
    await close(tx, open, { status: "killed", error: "Interrupted by the owner.", by: { id: OWNER } });
    return open.length ? undefined : "Nothing is at work.";
  },

  async status(tx, agent, conversation) {
    const open = await openIn(tx, agent, conversation);
    const pending = await approvals.pending(tx);
    const isAsking = pending.some(({ run_id }) => open.some(({ provenance }) => provenance.run_id === run_id));
    const here = isAsking ? "waiting for your answer" : open.length ? "working" : "idle";
    const others = Object.values(await executions.countOpen(tx)).reduce((sum, count) => sum + count, 0);
    return `${agent.id} is ${here} in this chat.\nOpen executions in all: ${others}\nRequests that wait for you: ${pending.length}`;
  },

  async usage(tx, agent) {
    const { total, budgets } = await perform(tx, getUsage, { id: OWNER }, { days: 1 });
    const spent = ({ total_tokens, cost_usd }: typeof total | Awaited<ReturnType<typeof spend.usage>>) =>
      `${total_tokens.toLocaleString("en-US")} tokens, $${cost_usd.toFixed(cost_usd < 0.1 ? 4 : 2)}`;
    return [
      `Today, all agents: ${spent(total)}`,
      `${agent.id}, ever: ${spent(await spend.usage(tx, agent.id))}`,
      ...budgets.map(
        (each) => `Budget (${each.period}): ${amountOf(each, each.left)} left of ${amountOf(each, each.limit)}`,
      ),
    ].join("\n");
  },
};

/** Also what goes on in a conversation that `/new` has archived. */
async function openIn(tx: Tx, agent: Agent, conversation: Conversation | undefined) {
  const open = await executions.openOf(tx, agent.id);
  const here = conversation?.chat;
  if (!here) return open;
  const chats = await Promise.all(open.map(async (each) => (await conversations.find(tx, each.conversation))?.chat));
  return open.filter((_, index) => {
    const chat = chats[index];
    return chat?.channel === here.channel && chat.id === here.id && chat.thread === here.thread;
  });
}

/** Slack keeps what begins with a slash for itself, so `!` does too. Anything after the word makes it a message. */
export function commandIn(text: string): Command | undefined {
  const name = /^[/!](\w+)$/.exec(text.trim().toLowerCase())?.[1] ?? "";
  return Object.hasOwn(COMMANDS, name) ? COMMANDS[name as keyof typeof COMMANDS] : undefined;
}
