/** Every command, as `--help` shows it. Its code is the file of its name in `commands/`, loaded only when it runs. */
export interface CommandEntry {
  usage: string;
  summary: string;
  details?: string;
  options?: [flags: string, description: string, kind?: "repeatable"][];
  examples: string[];
  commands?: CommandEntry[];
}

type Option = NonNullable<CommandEntry["options"]>[number];

const CONVERSATION: Option = ["-c, --conversation <name>", "a conversation's id or name; a new name begins one"];
const ONLY_CONVERSATION: Option = ["-c, --conversation <name>", "act only on the conversation with this id or name"];
const ATTACH: Option = ["--attach <file>", "attach an image, a PDF or a text file; repeat it for more", "repeatable"];

const RUN_OPTIONS: Option[] = [
  ["-m, --model <model>", "use this model, or provider:model, instead of the agent's own"],
  CONVERSATION,
  ["--fresh", "archive the conversation first, and begin a new one"],
];

const WORK: CommandEntry[] = [
  {
    usage: "ask <message...>",
    summary: "Give the default agent a task in this folder",
    details: "If the message ends with -, ATN reads the rest from standard input.",
    options: [...RUN_OPTIONS, ATTACH],
    examples: ['atn ask "Why does the build fail?"', "git diff | atn ask - --model haiku"],
  },
  {
    usage: "run <agent> [message...]",
    summary: "Run an agent, watch its tree, and print its result",
    details: "If the message ends with -, ATN reads the rest from standard input. Ctrl-C interrupts the run.",
    options: [...RUN_OPTIONS, ATTACH],
    examples: ['atn run reviewer "Look at the last commit"', "atn run monitor --json"],
  },
  {
    usage: "chat [agent]",
    summary: "Talk with an agent, and steer it while it works",
    details: "Type /help for its commands. From a pipe, each line is a message.",
    options: RUN_OPTIONS,
    examples: ["atn chat", "atn chat reviewer --fresh"],
  },
  {
    usage: "demo",
    summary: "Watch a tree survey this folder, with no key",
    details: "The model is scripted; the engine and the tools are real. It changes no file.",
    options: [
      ["--web", "show it on the web page, until Ctrl-C"],
      ["-p, --port <port>", "the page's port (default: any free one)"],
    ],
    examples: ["atn demo", "atn demo --web"],
  },
  {
    usage: "eval [suite]",
    summary: "Score agents and models on a suite of tasks",
    details: "With no suite, it runs the one that comes with ATN. It calls real models, within your budgets.",
    options: [
      ["-m, --model <model>", "a model, or provider:model; repeat it to compare", "repeatable"],
      ["-a, --agent <agent>", "an agent, or solo for one that cannot delegate; repeat it to compare", "repeatable"],
      ["-t, --task <name>", "only this task; repeat it for more", "repeatable"],
      ["--repeat <n>", "how often to run each task (default: 1)"],
      ["--timeout <interval>", "the time limit for each run (default: the suite's)"],
      ["--keep", "also keep the transcripts and files of runs that pass"],
    ],
    examples: ["atn eval", "atn eval -a solo -a orchestrator", "atn eval suite.yaml -m haiku -m sonnet --repeat 3"],
  },
  {
    usage: "resume",
    summary: "Finish work that a crash or SIGTERM cut off",
    examples: ["atn resume"],
  },
  {
    usage: "serve",
    summary: "Run the daemon: schedules, webhooks, the API and the web page",
    details: "SIGTERM or Ctrl-C stops it. Unfinished work goes on at the next start.",
    options: [
      ["-p, --port <port>", "the port; 0 picks a free one (default: 7286)"],
      ["--host <host>", "the address to listen on (default: loopback)"],
    ],
    examples: ["atn serve", "atn serve --port 8080"],
  },
  {
    usage: "link",
    summary: "Print the web page's link, which holds the daemon's token",
    examples: ['xdg-open "$(atn link)"'],
  },
];

const LOOK: CommandEntry[] = [
  {
    usage: "status",
    summary: "Show what is running, what needs you, and what is scheduled",
    examples: ["atn status"],
  },
  {
    usage: "agents",
    summary: "Show the tree of agents",
    examples: ["atn agents", "atn agents --json"],
  },
  {
    usage: "show <agent>",
    summary: "Show an agent's state, budgets and definition",
    examples: ["atn show orchestrator"],
  },
  {
    usage: "conversations [agent]",
    summary: "List conversations, the most recently active first",
    options: [
      ["-n, --limit <count>", "list at most this many"],
      ["--remove <conversation>", "delete the conversation with this id or name"],
    ],
    examples: ["atn conversations", "atn conversations orchestrator --remove 'orchestrator#3'"],
  },
  {
    usage: "history <agent>",
    summary: "List an agent's executions, newest first",
    options: [["-n, --limit <count>", "list at most this many"]],
    examples: ["atn history monitor -n 10"],
  },
  {
    usage: "output <agent>",
    summary: "Print the output of an agent's last successful execution",
    examples: ["atn output researcher > report.md"],
  },
  {
    usage: "transcript <agent> [execution]",
    summary: "Print all of an agent's conversations, or one execution",
    options: [ONLY_CONVERSATION, ["--system", "print the system text and tools of that execution, or of the latest"]],
    examples: ["atn transcript orchestrator | less", "atn transcript orchestrator 3"],
  },
  {
    usage: "logs [agent]",
    summary: "List events, oldest first",
    options: [
      ["-f, --follow", "go on printing events as they happen"],
      ["-n, --limit <count>", "list only this many of the newest (default: all, or 20 with -f)"],
    ],
    examples: ["atn logs -f", "atn logs monitor -n 50"],
  },
  {
    usage: "usage [agent]",
    summary: "Show spend by agent, model and day, against each budget",
    options: [["--days <count>", "count only this many recent days"]],
    examples: ["atn usage", "atn usage researcher --days 7"],
  },
  {
    usage: "tools",
    summary: "List the tools that agents can be given",
    examples: ["atn tools"],
  },
];

const ANSWER: CommandEntry[] = [
  {
    usage: "inbox",
    summary: "Show your unread messages",
    options: [
      ["--clear", "mark them as read after showing them"],
      ["--cleared", "show those that were marked as read"],
    ],
    examples: ["atn inbox", "atn inbox --clear"],
  },
  {
    usage: "approvals",
    summary: "Show the tool calls and questions that wait for you",
    examples: ["atn approvals"],
  },
  {
    usage: "approve <id>",
    summary: "Let a tool call go ahead",
    options: [
      ["--for-run", "also allow that tool, or those hosts, for every agent in this run's tree"],
      ["--always", "also allow those hosts in all later work in this run's workspace"],
    ],
    examples: ["atn approve 3"],
  },
  {
    usage: "hosts",
    summary: "List the hosts that agents may always reach, or remove one",
    options: [
      ["--remove <host>", "make agents ask for this host again"],
      ["--workspace <folder>", "remove the host only for this folder (default: everywhere)"],
    ],
    examples: ["atn hosts", "atn hosts --remove example.com"],
  },
  {
    usage: "deny <id> [reason...]",
    summary: "Refuse a tool call, and tell the model why",
    examples: ['atn deny 3 "Use the staging database"'],
  },
  {
    usage: "answer <id> <text...>",
    summary: "Answer an agent's question",
    examples: ['atn answer 4 "The blue one"'],
  },
  {
    usage: "send <agent> <text...>",
    summary: "Send an agent a message, without waiting for an answer",
    details: "Give - as the text to read it from standard input.",
    options: [
      ["--type <type>", "trigger, work, info or alert (default: work)"],
      ["--priority <priority>", "low, normal, high or urgent (default: high)"],
      ["--after <duration>", "deliver it this much later, such as 20m"],
      ["--at <time>", "deliver it at a time, such as 09:00 or 2030-01-31T09:00"],
      CONVERSATION,
      ATTACH,
    ],
    examples: ['atn send researcher "Leave out anything before 2020"'],
  },
  {
    usage: "reminders",
    summary: "List the messages that will be delivered later, or cancel one",
    options: [["--cancel <id>", "cancel the reminder with this id"]],
    examples: ["atn reminders --cancel 2"],
  },
];

const MANAGE: CommandEntry[] = [
  {
    usage: "interrupt <agent>",
    summary: "End an agent's current work, and all the work that it started",
    options: [ONLY_CONVERSATION],
    examples: ["atn interrupt orchestrator"],
  },
  {
    usage: "kill <agent>",
    summary: "Stop an agent and all beneath it, until they are activated",
    examples: ["atn kill researcher"],
  },
  {
    usage: "activate <agent>",
    summary: "Switch an agent on",
    examples: ["atn activate monitor"],
  },
  {
    usage: "deactivate <agent>",
    summary: "Switch an agent off, and let it finish what it has begun",
    examples: ["atn deactivate monitor"],
  },
  {
    usage: "reset <agent>",
    summary: "Archive an agent's conversation, and start a new one",
    details: "By default it resets the conversation that `atn send` would reach from this folder.",
    options: [["-c, --conversation <name>", "reset the conversation with this id or name"]],
    examples: ["atn reset orchestrator"],
  },
  {
    usage: "fork <conversation>",
    summary: "Begin a new conversation with the history of another",
    options: [
      ["--before <execution>", "leave out this execution, and all after it"],
      ["--name <name>", "a name for the new conversation"],
    ],
    examples: ["atn fork 'orchestrator#2' --before orchestrator@7 --name other-way"],
  },
  {
    usage: "remove <agent>",
    summary: "Delete an agent and all beneath it, with their history",
    options: [["--force", "delete it even if it is protected"]],
    examples: ["atn remove orchestrator.4"],
  },
  {
    usage: "memory",
    summary: "List, add, search and remove the notes that agents remember",
    examples: ["atn memory list", 'atn memory add "I prefer short answers."'],
    commands: [
      {
        usage: "list",
        summary: "List the notes of every scope, newest first",
        options: [["-n, --limit <count>", "list at most this many"]],
        examples: ["atn memory list"],
      },
      {
        usage: "add <text...>",
        summary: "Save a note, which no agent can change",
        details: "Give - as the text to read it from standard input.",
        options: [
          [
            "--scope <scope>",
            "who sees it: owner (every agent), workspace (agents in this folder) or agent (default: owner)",
          ],
          ["--agent <agent>", "save it for this agent only"],
          ["--replaces <id>", "replace the note with this id"],
        ],
        examples: ['atn memory add "I prefer short answers."', 'atn memory add --scope workspace "Use pnpm."'],
      },
      {
        usage: "search <query...>",
        summary: "Search the notes of every scope, best first",
        options: [["-n, --limit <count>", "list at most this many (default: 20)"]],
        examples: ["atn memory search backups"],
      },
      {
        usage: "remove <id>",
        summary: "Delete a note",
        examples: ["atn memory remove 3"],
      },
      {
        usage: "export",
        summary: "Print every note as JSON",
        examples: ["atn memory export > notes.json"],
      },
      {
        usage: "import [file]",
        summary: "Add the notes of an export, or the paragraphs and list items of a Markdown file",
        details: "With no file, or -, it reads standard input.",
        examples: ["atn memory import notes.json", "atn memory import MEMORY.md"],
      },
    ],
  },
  {
    usage: "diff [execution]",
    summary: "Show what a run changed, by default the last one in this folder",
    examples: ["atn diff", "atn diff orchestrator@7"],
  },
  {
    usage: "undo [execution]",
    summary: "Put back the files that the last run changed in this folder",
    details:
      "It leaves alone any file that somebody else has changed, and keeps commits. Run it again to undo the run before.",
    options: [
      ["-y, --yes", "go ahead even if HEAD has moved"],
      ["--overwrite <file>", "put this file or folder back even if somebody else has changed it", "repeatable"],
    ],
    examples: ["atn undo", "atn undo orchestrator@7 --overwrite src/app.ts"],
  },
  {
    usage: "redo [execution]",
    summary: "Take back the last undo in this folder",
    options: [["--overwrite <file>", "put this file or folder back even if it has changed since", "repeatable"]],
    examples: ["atn redo"],
  },
  {
    usage: "prune",
    summary: "Delete old one-shots, executions and events",
    details: "It keeps usage totals, each agent's last output, and the history that a model still sees.",
    options: [["--older-than <age>", "delete what is older than this, such as 12h or 7d (default: 30d)"]],
    examples: ["atn prune --older-than 7d"],
  },
];

const SET_UP: CommandEntry[] = [
  {
    usage: "create <file>",
    summary: "Check an agent file, and copy it into the home",
    options: [["--replace", "replace the agent with that id, and keep its file as a backup"]],
    examples: ["atn create monitor.yaml"],
  },
  {
    usage: "validate [file]",
    summary: "Check the config and every agent file, or one file",
    examples: ["atn validate", "atn validate monitor.yaml"],
  },
  {
    usage: "reload",
    summary: "Read the config and the agent files again",
    examples: ["atn reload"],
  },
  {
    usage: "connectors",
    summary: "Add, list, remove and log in to MCP servers",
    examples: ["atn connectors list", "atn connectors add --help"],
    commands: [
      {
        usage: "add [json]",
        summary: "Add MCP servers from the mcpServers JSON that their README shows",
        details: "Give the JSON or the path of a file, or paste it on standard input.",
        examples: [`atn connectors add '{"docs": {"url": "https://example.com/mcp"}}'`],
      },
      {
        usage: "list",
        summary: "List the connectors, without starting them",
        examples: ["atn connectors list"],
      },
      {
        usage: "remove <id>",
        summary: "Remove a connector, and its login",
        examples: ["atn connectors remove docs"],
      },
      {
        usage: "login <id>",
        summary: "Log in to a remote connector with OAuth",
        details: "A client's secret is read from ATN_CLIENT_SECRET.",
        options: [
          ["--client-id <id>", "use a client that you registered, if ATN cannot register itself"],
          ["-p, --port <port>", "the port of the redirect address (default: any free one)"],
        ],
        examples: ["atn connectors login docs"],
      },
    ],
  },
  {
    usage: "trust",
    summary: "Show this project's .mcp.json, and allow its servers to start",
    details: "In a terminal it asks first. Otherwise it trusts the file without asking.",
    options: [["--remove", "stop trusting the file"]],
    examples: ["atn trust", "atn trust --remove"],
  },
  {
    usage: "channels",
    summary: "Reach your agents from Telegram, Slack or ntfy",
    examples: ["atn channels add telegram", "atn channels list"],
    commands: [
      {
        usage: "add <type> [name]",
        summary: "Set up telegram, slack or ntfy, step by step, and pair your phone",
        details: "It reads each token from a variable such as TELEGRAM_TOKEN, and asks if that is not set.",
        options: [
          ["--agent <id>", "the agent that answers there (default: defaults.agent)"],
          ["--api-url <url>", "the API's address (default: the service's)"],
        ],
        examples: ["atn channels add telegram phone"],
      },
      {
        usage: "list",
        summary: "List the channels, with their health and their owners",
        examples: ["atn channels list"],
      },
      {
        usage: "pair <name>",
        summary: "Print a code that pairs your chat account with a channel",
        details: "Whoever sends it to the bot becomes an owner. It works once, within ten minutes.",
        examples: ["atn channels pair phone"],
      },
      {
        usage: "unpair <name> [user]",
        summary: "Remove an owner from a channel",
        examples: ["atn channels unpair phone 4711"],
      },
    ],
  },
  {
    usage: "service",
    summary: "Run the daemon as a systemd service",
    examples: ["atn service install"],
    commands: [
      {
        usage: "install",
        summary: "Write a systemd user unit that runs `atn serve` on this home",
        details: "It copies this shell's keys to service.env in the home, which only you can read. It starts nothing.",
        options: [
          ["-p, --port <port>", "the daemon's port (default: 7286)"],
          ["--host <host>", "the address to listen on (default: loopback)"],
          ["--env <name>", "copy this variable too; repeat it for more", "repeatable"],
          ["--name <name>", "the service's name (default: atn)"],
          ["--replace", "overwrite a different unit of that name"],
          ["--print", "print the unit, and write nothing"],
        ],
        examples: ["atn service install", "atn service install --port 8080 --env GITHUB_TOKEN --replace"],
      },
    ],
  },
  {
    usage: "cluster",
    summary: "Manage a cluster on PostgreSQL",
    examples: ["atn cluster import"],
    commands: [
      {
        usage: "import",
        summary: "Move this home's SQLite store into the database of its config",
        examples: ["atn cluster import"],
      },
      {
        usage: "forget <path>",
        summary: "Accept a workspace folder that was replaced on purpose",
        examples: ["atn cluster forget /srv/repo"],
      },
    ],
  },
  {
    usage: "acp [agent]",
    summary: "Serve an agent to an editor, by the Agent Client Protocol on standard input and output",
    options: [["-m, --model <model>", "use this model, or provider:model, instead of the agent's own"]],
    examples: ['acpx --agent "atn acp" exec "Why does the build fail?"'],
  },
  {
    usage: "mcp",
    summary: "Serve ATN to an MCP client, on standard input and output",
    examples: ["claude mcp add atn -- atn mcp"],
  },
  {
    usage: "backup <path>",
    summary: "Save the store, config, agents, skills and types, even while ATN runs",
    details: "It never overwrites a file. Given a folder, it makes a dated file there.",
    examples: ["atn backup /mnt/backups"],
  },
  {
    usage: "restore <path>",
    summary: "Check a backup, and restore it into an empty or new home",
    examples: ["atn restore atn.tar.gz"],
  },
  {
    usage: "doctor",
    summary: "Check what works on this machine, and say how to fix the rest",
    details: "It calls no model.",
    examples: ["atn doctor"],
  },
];

export const GROUPS: Record<string, CommandEntry[]> = {
  Work: WORK,
  Look: LOOK,
  Answer: ANSWER,
  Manage: MANAGE,
  "Set up": SET_UP,
};
