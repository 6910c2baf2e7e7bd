/** The commands that can be typed in a chat. */
import { AtnError } from "../../core/errors.ts";
import type { Client } from "../../runtime/client.ts";
import type { Cli } from "../cli.ts";
import { agentLines, listAgents } from "../commands/agents.ts";
import { spent } from "../terminal/format.ts";
import { table } from "../terminal/table.ts";
import { dim, type Text } from "../terminal/text.ts";
import type { Conversation } from "./conversation.ts";

export interface Chat {
  cli: Cli;
  client: Client;
  conversation: Conversation;
}

const COMMANDS: Record<string, { about: string; run(chat: Chat, argument: string): Promise<Text[]> }> = {
  "/agents": {
    about: "show the tree of agents",
    run: async ({ cli, client }) => agentLines(await listAgents(client), cli.out.width),
  },
  "/usage": {
    about: "show what this agent and all beneath it have spent",
    async run({ client, conversation: { agent } }) {
      const { total } = await client.call("get_usage", { agent_id: agent });
      return [`${agent} has spent ${spent(total) || "nothing"}.`];
    },
  },
  "/model": {
    about: "use this model from the next task on; with no name, the agent's own",
    async run({ client, conversation }, name) {
      await client.call("check_agent", { agent_id: conversation.agent, model: name || undefined });
      conversation.model = name || undefined;
      return [`The next task runs on ${name || "the agent's own model"}.`];
    },
  },
  "/reset": {
    about: "archive the conversation, and start a new one",
    async run({ conversation }) {
      await conversation.reset();
      return ["The next task starts a new conversation."];
    },
  },
  "/help": {
    about: "show this list",
    async run({ cli }) {
      const rows = [
        ...Object.entries(COMMANDS).map(([name, { about }]) => [name, about]),
        ["/exit", "leave once the work is done; so does Ctrl-D"],
        ["Ctrl-C", "interrupt the work; with none, leave"],
      ];
      return table(
        rows,
        [{ cell: ([name]) => name }, { cell: ([, about = ""]) => dim(about), flexible: true }],
        cli.out.width,
      );
    },
  },
};

/** Does what a line asks, and says whether the chat goes on. */
export async function takeLine(chat: Chat, line: string): Promise<boolean> {
  const { out } = chat.cli;
  // A path such as /etc/hosts begins a message.
  const [, name, argument = ""] = /^(\/[a-z]+)(?:\s+(.*))?$/.exec(line.trim()) ?? [];
  if (name === "/exit" || name === "/quit") return false;
  if (!name) {
    if (line.trim()) await chat.conversation.send(line);
    return true;
  }
  const command = COMMANDS[name];
  if (!command) throw new AtnError("invalid", `There is no command ${name}. /help lists them.`);
  out.say(...(await command.run(chat, argument)), "");
  return true;
}
