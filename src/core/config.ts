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
    type: ProviderType.describe("May be left out for a provider that is named after its type"),
    base_url: HttpUrl,
    api_key: z.string(),
    headers: Strings,
    default_model: z.string().min(1),
    context_window: Count.describe("In tokens"),
    max_concurrent: Count.describe("Model calls in flight"),
    silence_timeout: Duration.describe("How long a call may send nothing before it is made again"),
    prices: z
      .strictObject({ input: Price, output: Price, cache_read: Price.optional(), cache_write: Price.optional() })
      .describe("USD per million tokens"),
    web_search: z.boolean().describe("Whether agents may use the provider's own web search"),
    file: z.string().describe("The replies that a scripted provider plays"),
  })
  .partial();
export type ProviderEntry = z.infer<typeof ProviderEntry>;

export const ConnectorEntry = z
  .strictObject({
    command: z.string().min(1),
    args: z.array(z.string()),
    env: Strings,
    cwd: z.string(),
    url: HttpUrl,
    headers: Strings,
    timeout: Duration.describe("How long a call may go without an answer or progress"),
    disabled: z.boolean().describe("Keeps it off, with no tools"),
  })
  .partial()
  .refine(({ command, url }) => !command !== !url, "a connector has either a command or a url");
export type ConnectorEntry = z.infer<typeof ConnectorEntry>;

const Token = z.string().trim().min(1);
const Inbox = z.boolean().default(true).describe("Whether the owner's inbox is passed on to it");
const Ids = z.array(z.string().min(1)).default([]);
const chatFields = {
  agent: z.string().min(1).optional().describe("Who answers; defaults.agent unless given"),
  owners: Ids.describe("The ids of users who are the owner there, beside those who have paired"),
  groups: Ids.describe("The ids of groups in which an owner may talk to it"),
  inbox: Inbox,
  api_url: HttpUrl.optional(),
};
const Topic = z
  .string()
  .refine(
    (url) => variablesIn(url).length > 0 || (/^https?:\/\/[^@?#]+\/[\w-]{1,64}\/?$/i.test(url) && URL.canParse(url)),
    "expected a topic's address, such as https://ntfy.sh/my-topic. A token goes in `token`",
  );

export const ChannelEntry = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("telegram"), token: Token, ...chatFields }),
  z.strictObject({ type: z.literal("slack"), app_token: Token, bot_token: Token, ...chatFields }),
  z.strictObject({ type: z.literal("ntfy"), url: Topic, token: Token.optional(), inbox: Inbox }),
]);
export type ChannelEntry = z.infer<typeof ChannelEntry>;

export const ChannelName = z.string().regex(/^[A-Za-z0-9][\w.-]{0,63}$/, "expected a name such as phone");

export const WorktreeEntry = z
  .strictObject({
    in: z
      .string()
      .regex(/^(\/|~(\/|$))/, "expected a path that begins with / or ~")
      .describe("Only for repositories in this folder"),
    include: z.array(z.string()).describe("Ignored files to copy in, as in .worktreeinclude"),
    setup: z.string().min(1).describe("A command that runs in each new worktree, in the sandbox"),
    network: z.array(z.string()).describe("Hosts that the command may reach"),
    timeout: Duration.describe("For the command"),
    keep: z.boolean().describe("Leave a worktree and its branch after they are merged"),
  })
  .partial();
export type WorktreeEntry = z.infer<typeof WorktreeEntry>;

export const Config = z.strictObject({
  defaults: z
    .strictObject({
      provider: ProviderChain.optional(),
      model: z.string().min(1).optional(),
      agent: z.string().default("orchestrator"),
    })
    .prefault({}),
  providers: z.record(z.string(), ProviderEntry).default({}),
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
    .default({}),
  channels: z.record(ChannelName, ChannelEntry).default({}),
  budgets: Budgets.default({}),
  limits: z
    .strictObject({ agents_per_run: Count.default(200), depth: Count.default(32), hops: Count.default(50) })
    .prefault({}),
  hooks: Hooks.default({}),
  sandbox: z.boolean().default(true),
  undo: z
    .strictObject({
      enabled: z.boolean().default(true),
      max_mb: Count.default(2048).describe("The most that the record takes on the disk"),
      keep: Duration.default("14d").describe("How long a run can be undone"),
    })
    .prefault({}),
  worktrees: z.array(WorktreeEntry).optional(),
  owner: z.strictObject({ forward_to: z.string().optional() }).prefault({}),
  public_url: HttpUrl.optional(),
  database: z.string().optional(),
});
export type Config = z.infer<typeof Config>;

export type Environment = Record<string, string | undefined>;
