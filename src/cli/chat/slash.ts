/** The commands that can be typed in a chat. */
import { AtnError } from "../../core/errors.ts";
import type { Client } from "../../runtime/client.ts";
import type { Cli } from "../cli.ts";
import { agentLines, listAgents } from "../commands/agents.ts";
import { spent } from "../terminal/format.ts";
import { facts } from "../terminal/table.ts";
import type { Text } from "../terminal/text.ts";
import type { Choice, Chosen } from "./choice.ts";
import type { CommandHint } from "./completion.ts";
import type { Conversation } from "./conversation.ts";
import type { Item } from "./items.ts";
import { fork, resume, rewind } from "./switch.ts";
import { diff, redo, undo } from "./undo.ts";

/** What a command can do in a terminal, and not on a pipe. */
export interface Window {
  choose(choice: Choice): Promise<Chosen>;
  /** Puts text in the editor. */
  offer(text: string): void;
  show(item: Item): void;
  /** Shows the conversation that the chat is in now. */
  reopen(): Promise<void>;
  enter(agent: string): Promise<void>;
  /** Brings the status line up to date. */
  measure(): Promise<void>;
}

export interface Chat {
  cli: Cli;
  client: Client;
  conversation: Conversation;
  /** To the agent that the user is looking at. */
  send(text: string): Promise<unknown>;
  isBusy(): boolean;
  workspace(): string;
  window?: Window;
}

interface Command {
  takes?: string;
  about: string;
  /** It is refused while the conversation is at work. */
  waits?: true;
  run(chat: Chat, argument: string): Promise<Text[]>;
}

const KEYS: [string, string][] = [
  ["Enter", "send; Shift-Enter, Alt-Enter, Ctrl-J or \\ then Enter begins a new line"],
  ["Up, Down", "earlier messages in this folder"],
  ["/, @", "complete a command, or a file's name"],
  ["Esc", "interrupt the work; inside another agent, go back"],
  ["Ctrl-O", "show the whole of every output and diff; a click does so for one"],
  ["Ctrl-T", "step into an agent of the tree, to watch it and talk to it"],
  ["PgUp, PgDn", "scroll; Ctrl-R searches"],
  ["Shift-Tab", "switch /plan on or off"],
  ["Ctrl-C", "clear the message; with none, interrupt the work; with none, leave"],
];

const COMMANDS: Record<string, Command> = {
  "/help": {
    about: "show this list",
    async run({ cli, window }) {
      const commands = Object.entries(COMMANDS).map(([name, { takes = "", about }]): [string, string] => [
        `${name} ${takes}`,
        about,
      ]);
      return facts(
        [
          ...commands,
          ["/exit", EXIT],
          ["/NAME", "run a skill, or a file of .claude/commands"],
          ...(window ? KEYS : []),
        ],
        cli.out.width,
      );
    },
  },
  "/plan": {
    takes: "[TASK]",
    about: "keep the whole tree read-only until you accept a plan",
    async run(chat, task) {
      const { conversation } = chat;
      if (!conversation.isPlanning) requireIdle(chat, "/plan");
      conversation.isPlanning = Boolean(task) || !conversation.isPlanning;
      if (task) await chat.send(task);
      if (task || chat.window) return [];
      return [
        conversation.isPlanning ? "The work is read-only until the next /plan." : "The next task may make changes.",
      ];
    },
  },
  "/diff": { takes: "[RUN]", about: "show what the last run changed in the workspace", run: diff },
  "/undo": { takes: "[RUN]", about: "put back the files that the last run changed", waits: true, run: undo },
  "/redo": { about: "take back the last undo", waits: true, run: redo },
  "/rewind": {
    about: "take the conversation, the files or both back to a message",
    waits: true,
    run: rewind,
  },
  "/fork": { takes: "[NAME]", about: "go on in a copy of this conversation", waits: true, run: fork },
  "/resume": { takes: "[ID]", about: "go on with another conversation", waits: true, run: resume },
  "/reset": {
    about: "archive the conversation, and start a new one",
    waits: true,
    async run({ conversation, window }) {
      await conversation.reset();
      await window?.reopen();
      return ["The next task starts a new conversation."];
    },
  },
  "/compact": {
    takes: "[FOCUS]",
    about: "replace what the model sees with notes on it",
    async run(chat, focus) {
      const isBehind = chat.isBusy();
      await chat.conversation.compact(focus || undefined);
      return [isBehind ? "The conversation is compacted once this work is done." : "Compacting the conversation."];
    },
  },
  "/model": {
    takes: "[NAME]",
    about: "use this model from the next task on; with no name, the agent's own",
    async run({ client, conversation, window }, name) {
      await client.call("check_agent", { agent_id: conversation.agent, model: name || undefined });
      conversation.model = name || undefined;
      await window?.measure();
      return [`The next task runs on ${name || "the agent's own model"}.`];
    },
  },
  "/agents": {
    takes: "[ID]",
    about: "show the tree of agents, or step into one",
    async run({ cli, client, window }, id) {
      if (!id || !window) return agentLines(await listAgents(client), cli.out.width);
      await window.enter(id);
      return [];
    },
  },
  "/usage": {
    about: "show what this agent and all beneath it have spent",
    async run({ client, conversation: { agent } }) {
      const { total } = await client.call("get_usage", { agent_id: agent });
      return [`${agent} has spent ${spent(total) || "nothing"}.`];
    },
  },
};

const EXIT = "leave once the work is done; so does Ctrl-D";

function requireIdle(chat: Chat, name: string): void {
  if (chat.isBusy()) throw new AtnError("refused", `${name} must wait until the work is done. Esc interrupts it.`);
}

/** The chat's own, and then the project's. */
export async function commandHints({ client, workspace }: Chat): Promise<CommandHint[]> {
  const own = [
    ...Object.entries(COMMANDS).map(([name, { about }]) => ({ name, about })),
    { name: "/exit", about: EXIT },
  ];
  const { commands } = await client.call("list_commands", { cwd: workspace() }).catch(() => ({ commands: [] }));
  const theirs = commands.map(({ name, description }) => ({ name: `/${name}`, about: description }));
  return [...own, ...theirs.filter(({ name }) => !own.some((hint) => hint.name === name))];
}

/** The message that a skill or a command file stands for. A name that is neither may begin a message, as in `/a.txt`. */
async function expand({ client, workspace }: Chat, name: string, given: string): Promise<string | undefined> {
  try {
    return (await client.call("expand_command", { cwd: workspace(), name, arguments: given })).message;
  } catch (error) {
    if (!(error instanceof AtnError) || error.code !== "missing") throw error;
    if (error.message.includes("\n")) throw error;
    if (/^\/[a-z]+$/.test(name)) throw new AtnError("invalid", `There is no command ${name}. /help lists them.`);
    return undefined;
  }
}

/** Does what a line asks, and says whether the chat goes on. */
export async function takeLine(chat: Chat, line: string): Promise<boolean> {
  // A path such as /etc/hosts begins a message.
  const [, name, argument = ""] = /^(\/[^\s/]{1,200})(?:\s+(.*))?$/s.exec(line.trim()) ?? [];
  if (name === "/exit" || name === "/quit") return false;
  const command = name && COMMANDS[name];
  if (!command) {
    if (line.trim()) await chat.send((name && (await expand(chat, name, argument))) || line);
    return true;
  }
  if (command.waits) requireIdle(chat, name);
  chat.cli.out.say(...(await command.run(chat, argument)), "");
  return true;
}
