import { z } from "zod";
import { Duration, toMs } from "./duration.ts";
import { Schedule } from "./schedule.ts";

/** The person: the parent of every top-level agent. */
export const OWNER = "user";

export const AgentName = z
  .string()
  .regex(/^[A-Za-z0-9_][A-Za-z0-9_-]{0,63}$/, "an id is up to 64 letters, digits, - and _, and does not begin with -")
  .refine((id) => id !== OWNER, `"${OWNER}" is the owner's id`);

export const MessageType = z.enum(["trigger", "work", "info", "alert"]);
export type MessageType = z.infer<typeof MessageType>;

/** From the least pressing to the most. */
export const Priority = z.enum(["low", "normal", "high", "urgent"]);
export type Priority = z.infer<typeof Priority>;

export const AgentType = z.enum(["general", "explore", "implement", "research", "debug", "review", "orchestrator"]);
export type AgentType = z.infer<typeof AgentType>;

export const Period = z.enum(["hourly", "daily", "weekly", "monthly"]);
export type Period = z.infer<typeof Period>;

const Count = z.number().int().min(1);
const Names = z.array(z.string().min(1));
const JsonSchema = z.record(z.string(), z.unknown());
const Amount = z.number().min(0);

/** Keyed by `tokens`, `usd` or a provider's name. Without a period, a limit is per execution. 0 is no limit. */
export const Budgets = z.record(
  z.string(),
  z.union([Amount, z.strictObject({ limit: Amount, period: Period.optional() })]),
);
export type Budgets = z.infer<typeof Budgets>;

export const ProviderChain = z.union([z.string().min(1), Names.min(1)]);

/** What a cognitive agent and a cognitive step both say of their model. */
const modelFields = {
  provider: ProviderChain.describe(
    "A provider's name, `provider:model`, or a list of them to fall back on. Default: `defaults.provider` in the config",
  ),
  model: z
    .string()
    .min(1)
    .describe("The first provider's model. `sonnet`, `opus` and `haiku` are Anthropic's. Default: the provider's"),
  max_turns: Count.describe(
    "The execution fails after this many model calls in a row without finishing or waiting. Default: 50",
  ),
  max_tokens: Count.describe("The most output tokens for one call. Default: the model's"),
  temperature: z.number().min(0).max(2).describe("How much the model's replies vary. Default: the model's"),
  reasoning: z
    .enum(["none", "low", "medium", "high"])
    .describe("How much the model thinks, if it is one that can. Default: the model's"),
  tools: Names.describe("Tool sets or single tools, as for an agent. Default: none"),
};
const ModelFields = z.strictObject(modelFields).partial();
export type ModelFields = z.infer<typeof ModelFields>;

const StepName = z.string().min(1).optional().describe("A name for messages, and for a `collect` step to refer to");
const StopIf = z
  .enum(["empty", "unchanged"])
  .optional()
  .describe("Ends the run early if this step's text is empty, or is the same as in the last successful run");

function step<Type extends string, Config extends z.ZodType>(type: Type, config: Config) {
  return z.strictObject({ type: z.literal(type), name: StepName, config, stop_if: StopIf });
}

export const Step = z.discriminatedUnion("type", [
  step(
    "script",
    z.strictObject({
      command: z
        .string()
        .min(1)
        .describe("A shell command. It gets the previous step's text on standard input, and must exit with status 0"),
      timeout: Duration.optional().describe("How long the command may run. Default: `60s`"),
    }),
  ),
  step(
    "cognitive",
    ModelFields.extend({
      prompt: z
        .string()
        .min(1)
        .describe("The task, as text or a prompt file. ATN fills in `{prev}`, `{prev_N}` and `{inbox}`"),
      system: z.string().optional().describe("Standing instructions, as text or a prompt file"),
      tool_executors: z
        .enum(["atn", "orchestrator"])
        .optional()
        .describe("`atn` adds `atn_core` to the tools, and `orchestrator` adds `atn_full`"),
    }),
  ),
  step(
    "message",
    z.strictObject({
      target: z.string().min(1).describe("The id of the agent that gets the message, or `user` for you"),
      msg_type: MessageType.optional().describe("A `trigger` starts an idle agent. Default: `trigger`"),
      priority: Priority.optional().describe("`high` and `urgent` start an idle agent too. Default: `normal`"),
      data: z.unknown().optional().describe("What to send. Default: the previous step's output"),
    }),
  ),
  step(
    "pull",
    z.strictObject({
      source: z.string().min(1).describe("The agent whose last good output this step takes"),
      max_age: Duration.optional().describe("The step fails if that output is older than this"),
    }),
  ),
  step(
    "collect",
    z.strictObject({
      from_step: z
        .union([z.number().int().min(0), z.string()])
        .describe("The name or index (from 0) of an earlier `message` step. This step waits for that agent's output"),
      timeout: Duration.optional().describe("How long to wait. Default: `120s`"),
    }),
  ),
  step(
    "code",
    z.strictObject({
      source: z.string().min(1).describe("The body of an async JavaScript function, or a `.js` file that holds it"),
    }),
  ),
]);
export type Step = z.infer<typeof Step>;
export type StepConfig<Type extends Step["type"]> = Extract<Step, { type: Type }>["config"];

const Heartbeat = z.strictObject({
  interval: Duration.optional().describe("The time between heartbeats, at least one second. Default: `5m`"),
  on_complete: z
    .enum(["notify_parent", "self_deactivate"])
    .optional()
    .describe("`self_deactivate` also stops the agent after a success. Default: `notify_parent`"),
  wake: z
    .enum(["busy", "always", "never"])
    .optional()
    .describe(
      "When the agent gets a turn to check in. `busy` means after it has waited on children for a whole interval. Default: `busy`",
    ),
});

const Hook = z.strictObject({
  command: z.string().min(1).describe("A shell command. It gets the call or the answer as JSON on standard input"),
  timeout: Duration.optional().describe("The hook fails if it runs for longer. Default: `60s`"),
});
const ToolHook = Hook.extend({
  tools: Names.min(1).optional().describe("The tools, sets or connectors that it runs for. Default: all"),
});
export type Hook = z.infer<typeof ToolHook>;

export const Hooks = z
  .strictObject({
    before_tool: z.array(ToolHook).describe("These run before a tool call. If one fails, the call is refused"),
    after_tool: z.array(ToolHook).describe("These run after a tool call. If one fails, the model gets its output"),
    before_finish: z.array(Hook).describe("These run when the agent answers. If one fails, the agent must go on"),
  })
  .partial()
  .describe("Your commands, which run around tool calls and before an execution ends. Only you can set them");
export type Hooks = z.infer<typeof Hooks>;

/** Every field of an agent, each of them optional. `Spec` adds the rules that span fields. */
export const Fields = z
  .strictObject({
    id: AgentName.describe(
      "Up to 64 letters, digits, `-` and `_`. `user` is taken: it means you. Default: the folder's or file's name",
    ),
    name: z.string().max(200).describe("A short title that people see. Default: the id"),
    description: z.string().describe("What the agent is for"),
    mode: z
      .enum(["pipeline", "cognitive"])
      .describe("Whether it runs fixed steps or a model. Default: `pipeline` if it has `steps`, else `cognitive`"),
    parent_id: z
      .string()
      .min(1)
      .nullable()
      .describe("The agent above it, which is told when it finishes. Only you can set it. Default: `user`"),
    active: z.boolean().describe("With `false`, nothing starts it until you activate it. Default: `true`"),
    steps: z.array(Step).min(1).max(200).describe("The steps of a pipeline, in order"),
    ...modelFields,
    tools: Names.describe(
      "Single tools, the sets `sdk_builtin`, `atn_core`, `memory` and `atn_full`, a connector's id, `connectors`, or " +
        "`pipeline_<id>`. Default: `[sdk_builtin]`, or none with a `webhook`",
    ),
    system_prompt: z.string().describe("Standing instructions, as text or a prompt file"),
    prompt: z.string().describe("The task, for when a trigger brings no text"),
    agent_type: AgentType.describe("A role. `explore` and `review` cannot write. Default: `general`"),
    connector_ids: Names.describe("The connectors that `connectors` stands for in `tools`. Default: all"),
    conversation: z
      .enum(["resume", "fresh"])
      .describe("`fresh` begins a new conversation for each trigger. Default: `resume`"),
    briefing: z.boolean().describe("Opens each conversation with the status of all agents. Default: `false`"),
    concurrency: Count.max(1000).describe(
      "How many pipeline runs or fresh conversations may be at work at once. Above 1, `conversation` is `fresh`. Default: 1",
    ),
    schedule: Schedule.describe("When `atn serve` starts it: an interval such as `5m`, or a cron line"),
    heartbeat: z.union([Duration, Heartbeat]).describe("Sends its status to its parent at this interval"),
    budgets: Budgets.describe(
      "Hard limits on it and all beneath it. Each key is `tokens`, `usd` or a provider's name. Each value is a limit " +
        "for one execution, or `{ limit, period }` for one that renews `hourly`, `daily`, `weekly` or `monthly`",
    ),
    timeout: Duration.describe("An execution fails if it takes longer than this"),
    restart: z
      .strictObject({
        max: Count.optional().describe("The most restarts during `within`. Default: 3"),
        within: Duration.optional().describe("The time over which restarts are counted. Default: `10m`"),
      })
      .describe("Tries a failed execution again, after a pause and on the same budget, before the parent is told"),
    output_schema: JsonSchema.describe(
      "A JSON Schema that its result must match. A model gets two tries to repair a mismatch",
    ),
    workspace: z
      .string()
      .min(1)
      .describe(
        "A folder, absolute or relative to this file, or `worktree` for a git worktree and branch of its own. " +
          "Default: the folder where its conversation began, else `workspaces/<id>` in the home",
      ),
    network: Names.describe("The hosts that its shell may reach. Any other needs your approval. Default: none"),
    approve: Names.describe("The tools that need your approval for each call, in this agent and all beneath it"),
    hooks: Hooks,
    expose_as_tool: z
      .boolean()
      .describe("Offers a pipeline to other agents as the tool `pipeline_<id>`. Default: `false`"),
    tool_input_schema: JsonSchema.describe("A JSON Schema for that tool's input"),
    webhook: z
      .strictObject({
        secret: z.string().min(1).describe("What the sender signs with, or sends as its token. It may name a variable"),
      })
      .describe("Lets `POST /hooks/<id>` start the agent. Only you can set it"),
    notify_parent: z
      .union([z.boolean(), z.literal("errors")])
      .describe("Whether its parent hears of the executions that the parent did not start. Default: `true`"),
    report_to: z
      .enum(["parent", "user"])
      .describe("Who hears of the executions that its parent did not start. Default: `parent`"),
    protected: z.boolean().describe("Makes `atn remove` need `--force`. Only you can set it. Default: `false`"),
    created_at: z.string().describe("When it was created. ATN writes this as a note"),
    created_by: z.string().describe("Who created it. ATN writes this as a note, and it grants nothing"),
  })
  .partial();

/** An agent as its author wrote it, with no default filled in. Parsing one again changes nothing. */
export const Spec = Fields.superRefine(({ mode, steps, expose_as_tool, heartbeat }, context) => {
  const fault = (message: string, ...path: (string | number)[]) => context.addIssue({ code: "custom", message, path });
  if (mode === "pipeline" && !steps) fault("a pipeline needs steps", "mode");
  if (mode === "cognitive" && steps) fault("a cognitive agent has no steps; remove them, or the mode", "steps");
  if (expose_as_tool && !steps) fault("only a pipeline can be offered as a tool", "expose_as_tool");
  if (heartbeat && heartbeatOf(heartbeat).interval < 1000) fault("the least is one second", "heartbeat");
  steps?.forEach((step, index) => {
    if (step.name && steps.findIndex(({ name }) => name === step.name) < index) {
      fault(`two steps are named "${step.name}"`, "steps", index, "name");
    }
    if (step.type !== "collect") return;
    const from = stepIndex(steps, step.config.from_step);
    if (from >= index || steps[from]?.type !== "message") {
      fault("expected the name or index (from 0) of an earlier message step", "steps", index, "config", "from_step");
    }
  });
});
export type Spec = z.infer<typeof Fields>;

export function stepIndex(steps: Step[], nameOrIndex: string | number): number {
  return typeof nameOrIndex === "number" ? nameOrIndex : steps.findIndex(({ name }) => name === nameOrIndex);
}

export function hasCodeStep({ steps = [] }: Pick<Spec, "steps">): boolean {
  return steps.some(({ type }) => type === "code");
}

export function heartbeatOf(heartbeat: NonNullable<Spec["heartbeat"]>) {
  const given = typeof heartbeat === "object" ? heartbeat : { interval: heartbeat };
  const { interval = "5m", on_complete = "notify_parent", wake = "busy" } = given;
  return { interval: toMs(interval), on_complete, wake };
}

/** The text of the prompt files that a spec names, by the name that it uses. */
export type PromptFiles = Record<string, string>;

type Defaulted = "name" | "mode" | "agent_type" | "tools" | "conversation" | "concurrency" | "notify_parent";

/** A spec as the engine runs it: defaults filled in, and prompt files replaced by their text. */
export type Definition = Spec & { [Key in Defaulted]-?: NonNullable<Spec[Key]> };

export function resolve(id: string, spec: Spec, files: PromptFiles): Definition {
  const read = (text: string) => (Object.hasOwn(files, text) ? (files[text] ?? text) : text);
  const concurrency = spec.concurrency ?? 1;
  return {
    ...spec,
    name: spec.name ?? id,
    mode: spec.steps ? "pipeline" : "cognitive",
    agent_type: spec.agent_type ?? "general",
    tools: spec.tools ?? (spec.webhook ? [] : ["sdk_builtin"]),
    concurrency,
    conversation: concurrency > 1 ? "fresh" : (spec.conversation ?? "resume"),
    notify_parent: spec.notify_parent ?? true,
    system_prompt: spec.system_prompt && read(spec.system_prompt),
    steps: spec.steps?.map((step) => {
      if (step.type === "code") return { ...step, config: { source: read(step.config.source) } };
      if (step.type !== "cognitive") return step;
      const { prompt, system } = step.config;
      return { ...step, config: { ...step.config, prompt: read(prompt), system: system && read(system) } };
    }),
  };
}
