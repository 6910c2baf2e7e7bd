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
  provider: ProviderChain.describe("A provider, `provider:model`, or a list of them to fall back on"),
  model: z.string().min(1).describe("The model of the first provider"),
  max_turns: Count.describe("Model calls in a row before the execution fails"),
  max_tokens: Count.describe("Output tokens of one call"),
  temperature: z.number().min(0).max(2),
  reasoning: z.enum(["none", "low", "medium", "high"]).describe("How hard a model that can think should"),
  tools: Names.describe("Tool sets or single tools"),
};
const ModelFields = z.strictObject(modelFields).partial();
export type ModelFields = z.infer<typeof ModelFields>;

function step<Type extends string, Config extends z.ZodType>(type: Type, config: Config) {
  const stop_if = z.enum(["empty", "unchanged"]).optional();
  return z.strictObject({ type: z.literal(type), name: z.string().min(1).optional(), config, stop_if });
}

export const Step = z.discriminatedUnion("type", [
  step("script", z.strictObject({ command: z.string().min(1), timeout: Duration.optional() })),
  step(
    "cognitive",
    ModelFields.extend({
      prompt: z.string().min(1),
      system: z.string().optional(),
      tool_executors: z.enum(["atn", "orchestrator"]).optional(),
    }),
  ),
  step(
    "message",
    z.strictObject({
      target: z.string().min(1),
      msg_type: MessageType.optional(),
      priority: Priority.optional(),
      data: z.unknown().optional(),
    }),
  ),
  step("pull", z.strictObject({ source: z.string().min(1), max_age: Duration.optional() })),
  step(
    "collect",
    z.strictObject({ from_step: z.union([z.number().int().min(0), z.string()]), timeout: Duration.optional() }),
  ),
  step("code", z.strictObject({ source: z.string().min(1) })),
]);
export type Step = z.infer<typeof Step>;
export type StepConfig<Type extends Step["type"]> = Extract<Step, { type: Type }>["config"];

const Heartbeat = z.strictObject({
  interval: Duration.optional(),
  on_complete: z.enum(["notify_parent", "self_deactivate"]).optional(),
  wake: z.enum(["busy", "always", "never"]).optional(),
});

const Hook = z.strictObject({ command: z.string().min(1), timeout: Duration.optional() });
const ToolHook = Hook.extend({ tools: Names.min(1).optional().describe("Tools, sets or connectors; by default, all") });
export type Hook = z.infer<typeof ToolHook>;

export const Hooks = z
  .strictObject({ before_tool: z.array(ToolHook), after_tool: z.array(ToolHook), before_finish: z.array(Hook) })
  .partial()
  .describe("The owner's commands, which run around tool calls and before an execution ends");
export type Hooks = z.infer<typeof Hooks>;

/** Every field of an agent, each of them optional. `Spec` adds the rules that span fields. */
export const Fields = z
  .strictObject({
    id: AgentName,
    name: z.string().max(200).describe("A short title that people see"),
    description: z.string(),
    mode: z.enum(["pipeline", "cognitive"]),
    parent_id: z.string().min(1).nullable(),
    active: z.boolean(),
    steps: z.array(Step).min(1).max(200),
    ...modelFields,
    system_prompt: z.string().describe("Standing instructions"),
    prompt: z.string().describe("The task, when a trigger brings no text"),
    agent_type: AgentType.describe("A role; explore and review cannot write"),
    connector_ids: Names,
    conversation: z.enum(["resume", "fresh"]),
    briefing: z.boolean(),
    concurrency: Count.max(1000),
    schedule: Schedule.describe("An interval such as 5m, or a cron line"),
    heartbeat: z.union([Duration, Heartbeat]),
    budgets: Budgets.describe("Hard limits on it and all beneath it, by `tokens`, `usd` or provider"),
    timeout: Duration.describe("For one execution, such as 10m"),
    restart: z.strictObject({ max: Count.optional(), within: Duration.optional() }),
    output_schema: JsonSchema.describe("JSON Schema that its result must match"),
    workspace: z.string().min(1).describe("A folder, or `worktree` for a git worktree and branch of its own"),
    network: Names.describe("Hosts that its shell may reach"),
    approve: Names.describe("Tools that need the owner's yes for each call"),
    hooks: Hooks,
    expose_as_tool: z.boolean(),
    tool_input_schema: JsonSchema,
    webhook: z.strictObject({ secret: z.string().min(1) }),
    notify_parent: z.union([z.boolean(), z.literal("errors")]),
    report_to: z.enum(["parent", "user"]).describe("Who hears of the executions that its parent did not start"),
    protected: z.boolean(),
    created_at: z.string(),
    created_by: z.string(),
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
