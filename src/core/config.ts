import { z } from "zod";
import { Budgets, Hooks, ProviderChain } from "./definition.ts";
import { Duration } from "./duration.ts";
import { isToolName } from "./toolsets.ts";
import { variablesIn } from "./variables.ts";

const Count = z.number().int().min(1);
const Price = z.number().min(0);
const Strings = z.record(z.string(), z.string());

/** One with an unset variable passes, so that only its use fails. */
const HttpUrl = z
  .string()
  .refine(
    (url) => variablesIn(url).length > 0 || (/^https?:\/\//i.test(url) && URL.canParse(url)),
    "expected a URL that begins with http:// or https://",
  );

export const ProviderType = z.enum([
  "anthropic",
  "openai",
  "gemini",
  "ollama",
  "openai_compat",
  "claude_max",
  "scripted",
]);
export type ProviderType = z.infer<typeof ProviderType>;

/** The providers that need no entry. Each is named after its type. */
export const BUILT_IN_PROVIDERS = ["anthropic", "openai", "gemini", "ollama", "claude_max"] as const;

export const ProviderEntry = z
  .strictObject({
    type: ProviderType.describe("The API that it speaks. Default: the entry's name"),
    base_url: HttpUrl.describe("The API's address. `openai_compat` needs one. Default: the service's"),
    api_key: z
      .string()
      .describe(
        "The key. An entry with its own name and its own `base_url` gets no default. Default: the service's variable, " +
          "such as `OPENAI_API_KEY`",
      ),
    headers: Strings.describe("Headers to send with each request"),
    default_model: z
      .string()
      .min(1)
      .describe("The model for agents that name none. `openai_compat` has no default. Default: the service's"),
    context_window: Count.describe("How many tokens the model can read. Default: the model's, or else 128,000"),
    max_concurrent: Count.describe("How many model calls may run at once. Default: 16"),
    silence_timeout: Duration.describe("ATN makes a call again if it sends nothing for this long. Default: `10m`"),
    prices: z
      .strictObject({
        input: Price.describe("The price of input"),
        output: Price.describe("The price of output"),
        cache_read: Price.optional().describe("The price of input that is read from the provider's cache"),
        cache_write: Price.optional().describe("The price of input that is written to that cache"),
      })
      .describe("Prices in USD per million tokens. Default: the model's, if ATN knows them"),
    web_search: z
      .boolean()
      .describe("Whether agents may use the provider's own web search. Default: `true` where there is one"),
    file: z.string().describe("The file of replies that a `scripted` provider plays, relative to the home"),
  })
  .partial();
export type ProviderEntry = z.infer<typeof ProviderEntry>;

export const ConnectorEntry = z
  .strictObject({
    command: z.string().min(1).describe("The program to start. A connector has either this or a `url`"),
    args: z.array(z.string()).describe("The program's arguments. No shell reads them"),
    env: Strings.describe(
      "The program's variables. Of ATN's own, it gets only `PATH`, `HOME`, `USER`, `LOGNAME`, `LANG` and `TMPDIR`",
    ),
    cwd: z.string().describe("The program's folder, absolute or relative to the home. Default: `connectors/<id>`"),
    url: HttpUrl.describe("The address of a remote server"),
    headers: Strings.describe("Headers to send to that server with each request"),
    timeout: Duration.describe("How long a call may go without an answer or progress. Default: `60s`"),
    disabled: z.boolean().describe("Keeps the connector off, so that it offers no tools. Default: `false`"),
  })
  .partial()
  .refine(({ command, url }) => !command !== !url, "a connector has either a command or a url");
export type ConnectorEntry = z.infer<typeof ConnectorEntry>;

const Token = z.string().trim().min(1);
const Inbox = z.boolean().default(true).describe("Whether the messages in your inbox are sent to this channel");
const Ids = z.array(z.string().min(1)).default([]);
const chatFields = {
  agent: z.string().min(1).optional().describe("The agent that answers. Default: `defaults.agent`"),
  owners: Ids.describe("The ids of users who count as you, in addition to those who have paired"),
  groups: Ids.describe("The ids of groups in which an owner may talk to the agent"),
  inbox: Inbox,
  api_url: HttpUrl.optional().describe("The API's address. Default: the service's"),
};
const Topic = z
  .string()
  .refine(
    (url) => variablesIn(url).length > 0 || (/^https?:\/\/[^@?#]+\/[\w-]{1,64}\/?$/i.test(url) && URL.canParse(url)),
    "expected a topic's address, such as https://ntfy.sh/my-topic. A token goes in `token`",
  );

export const ChannelEntry = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("telegram"), token: Token.describe("The bot's token"), ...chatFields }),
  z.strictObject({
    type: z.literal("slack"),
    app_token: Token.describe("The app-level token, which begins with `xapp-`"),
    bot_token: Token.describe("The bot's token, which begins with `xoxb-`"),
    ...chatFields,
  }),
  z.strictObject({
    type: z.literal("ntfy"),
    url: Topic.describe("The topic's address, such as `https://ntfy.sh/my-topic`"),
    token: Token.optional().describe("An access token for the topic"),
    inbox: Inbox,
  }),
]);
export type ChannelEntry = z.infer<typeof ChannelEntry>;

export const ChannelName = z.string().regex(/^[A-Za-z0-9][\w.-]{0,63}$/, "expected a name such as phone");

export const WorktreeEntry = z
  .strictObject({
    in: z
      .string()
      .regex(/^(\/|~(\/|$))/, "expected a path that begins with / or ~")
      .describe("The entry applies only to repositories in this folder. Default: any repository"),
    include: z.array(z.string()).describe("Patterns of ignored files to copy in, added to those of `.worktreeinclude`"),
    setup: z.string().min(1).describe("A command that runs once in each new worktree, in the sandbox"),
    network: z.array(z.string()).describe("The hosts that the command may reach. Default: none"),
    timeout: Duration.describe("How long the command may run. Default: `10m`"),
    keep: z.boolean().describe("Keeps a worktree and its branch after they are merged. Default: `false`"),
  })
  .partial();
export type WorktreeEntry = z.infer<typeof WorktreeEntry>;

export const Config = z.strictObject({
  defaults: z
    .strictObject({
      provider: ProviderChain.optional().describe(
        "A provider's name, `provider:model`, or a list of them to fall back on. Default: those that are set up",
      ),
      model: z
        .string()
        .min(1)
        .optional()
        .describe("The first provider's model, for agents that name no provider or model. Default: the provider's"),
      agent: z.string().default("orchestrator").describe("The agent that `atn ask` and `atn chat` talk to"),
    })
    .prefault({}),
  providers: z
    .record(z.string(), ProviderEntry)
    .default({})
    .describe(
      "Model providers, by name. `anthropic`, `openai`, `gemini`, `ollama` and `claude_max` work without an entry",
    ),
  connectors: z
    .record(z.string(), ConnectorEntry)
    .superRefine((entries, context) => {
      for (const id of Object.keys(entries).filter(isToolName)) {
        context.addIssue({
          code: "custom",
          path: [id],
          message: "that is the name of a tool or a set. Give it another",
        });
      }
    })
    .default({})
    .describe("MCP servers whose tools agents can use, by id"),
  channels: z
    .record(ChannelName, ChannelEntry)
    .default({})
    .describe("Connections to Telegram, Slack and ntfy, by name"),
  budgets: Budgets.default({}).describe(
    "Hard limits on all agents together, written as in an agent file. Default: $50 a day",
  ),
  limits: z
    .strictObject({
      agents_per_run: Count.default(200).describe(
        "The most agents that one run may create, at any depth. You, a timer or a webhook start a run",
      ),
      depth: Count.default(32).describe("The most levels in a tree. A top-level agent is level 1"),
      hops: Count.default(50).describe(
        "The most messages between agents in a row, each answering the last. ATN refuses the next, and alerts you",
      ),
    })
    .prefault({}),
  hooks: Hooks.default({}).describe("Hooks for every agent"),
  sandbox: z.boolean().default(true).describe("With `false`, tools are not confined"),
  undo: z
    .strictObject({
      enabled: z.boolean().default(true).describe("Whether ATN records what runs change, for `atn undo`"),
      max_mb: Count.default(2048).describe("The most disk space for that record, in megabytes"),
      keep: Duration.default("14d").describe("How long a run can be undone"),
    })
    .prefault({}),
  worktrees: z.array(WorktreeEntry).optional().describe("Files to copy and a command to run, for each new worktree"),
  owner: z
    .strictObject({
      forward_to: z
        .string()
        .optional()
        .describe("An agent that also gets everything in your inbox, such as a pipeline that sends mail"),
    })
    .prefault({}),
  public_url: HttpUrl.optional().describe(
    "The daemon's address behind a proxy. ATN then accepts that `Host` and `Origin`",
  ),
  database: z
    .string()
    .optional()
    .describe("A `postgres://` URL, for a cluster. Default: the file `atn.db` in the home"),
});
export type Config = z.infer<typeof Config>;

export type Environment = Record<string, string | undefined>;
