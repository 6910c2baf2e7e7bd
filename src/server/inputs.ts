/** The operations' inputs as programs and people read of them. Models are shown less, since each word costs tokens. */
import { z } from "zod";
import { AgentType, Fields } from "../core/definition.ts";
import { AgentId } from "../operations/operation.ts";
import type { CallName } from "../runtime/client.ts";
import type { Endpoint, InputSchema } from "./table.ts";

const nullable = Object.entries(Fields.shape).map(([name, field]) => [
  name,
  field.unwrap().nullable().optional().meta({ description: field.unwrap().description }),
]);

/** For operations whose own words speak to an agent, or whose input is checked only later, as an agent file is. */
const FOR_PROGRAMS: { [Name in CallName]?: Partial<Pick<Endpoint, "description" | "input">> } = {
  create_agent: {
    description:
      "Create an agent from the fields of an agent file. With a `prompt` and no `schedule` it is a one-shot, and " +
      "starts at once.",
    input: Fields.extend({
      agent_type: z
        .string()
        .optional()
        .describe(`A type that you wrote, or one of ${AgentType.options.join(", ")}`),
    }).loose(),
  },
  update_agent: {
    description:
      "Change an agent and its file. Give any fields of an agent file; `null` removes one. Work that has begun keeps " +
      "the old definition.",
    input: z.looseObject({
      agent_id: AgentId,
      if_unchanged: z
        .record(z.string(), z.unknown())
        .optional()
        .describe("Fields with the values that you last read, or `null` for none. If one differs, the call is refused"),
      ...Object.fromEntries(nullable),
    }),
  },
  run_workflow: { description: "Start a one-shot agent that runs a workflow script." },
  post_message: { description: "Send a message as agents do. At its default priority it does not wake an idle agent." },
  await_agent: { description: "Wait for an agent's latest execution to end, and get its result." },
  get_agent: { description: "Show an agent's status, definition, budgets and last execution." },
  get_snapshot: { description: "List the agents that are at work and the persistent ones, each with its status." },
  kill_agent: { description: "Stop an agent and all beneath it at once. They stay stopped until they are activated." },
  cancel_reminder: { description: "Cancel a reminder." },
  remove_agent: { description: "Delete an agent and all beneath it, with their history." },
  activate_agent: {
    description: "Switch an agent on. Its schedule starts again, and it gets the messages that waited.",
  },
  deactivate_agent: { description: "Switch an agent off. It finishes the work that it has begun, and starts no more." },
  trigger_run: { description: "Start an agent now, without waiting for its schedule. Its parent gets the result." },
  reset_conversation: { description: "Archive an agent's conversation, and begin an empty one in its place." },
  get_history: { description: "List an agent's executions, newest first." },
  get_transcript: { description: "Read the last entries of an agent's transcript, oldest first." },
  get_usage: { description: "Show spend by agent, model and day, and what is left of each budget." },
  remember: { description: "Save a note that agents will see in later conversations." },
  recall: { description: "Search the notes and past conversations that an agent can recall in a folder, best first." },
};

const TIMEOUT = "How long to wait, in seconds or as an interval such as `5m`. Default: 50";
const MESSAGE = "The task. Default: the agent's own `prompt`";

/** `operation.field` replaces what a model is told of that field. `field` is for any that has no description. */
const MEANINGS: Record<string, string> = {
  agent_id: "The agent's id",
  execution_id: "An execution's id, such as `boss@1`",
  approval_id: "The id that `list_approvals` gives",
  reminder_id: "The id that `list_reminders` gives",
  limit: "The most items to return",
  timeout: TIMEOUT,
  content: "The message's text",
  data: "Any JSON, which is sent with the message",
  query: "The words to search for",
  "run_workflow.input": "Any JSON, which the script gets as `input`",
  "run_workflow.name": "A short title that people see",
  "post_message.target": "The id of the agent that gets the message, or `user` for the owner",
  "post_message.priority": "`high` or `urgent` wakes an idle agent",
  "post_message.message_type": "`trigger` starts an idle agent, and `info` asks for no action",
  "await_agent.timeout": TIMEOUT,
  "get_output.offset": "How many characters to skip when a model reads a long output. A program always gets all of it",
  "get_usage.agent_id": "Count only this agent and those beneath it. Default: all agents",
  "get_usage.days": "Count only this many recent days",
  "trigger_run.message": MESSAGE,
  "start_run.message": MESSAGE,
  "remember.text": "The note",
  "trust_project.folder": "The `folder` that `get_trust` gave",
  "trust_project.digest": "The `digest` that `get_trust` gave. If the file has changed since, the call is refused",
  "forget.id": "The note's id",
  "import_memories.memories": "The notes to add",
  "fork_conversation.name": "A name for the new conversation",
  "send_message.type": "`trigger` starts an idle agent, and `info` asks for no action",
  "send_message.priority": "`high` or `urgent` wakes an idle agent",
  "get_spend_report.days": "How many recent days to count",
  "deny.reason": "Why you refuse. The model reads it",
  "answer_question.text": "The answer",
  "revoke_host.host": "A host as `list_hosts` gives it",
  "list_events.after": "List the first events after this id, instead of the last ones",
  "prune.older_than": "Delete what is older than this",
  "check_definition.definition": "The fields of an agent file",
};

export function documented(call: Endpoint): { description: string; input: InputSchema } {
  const { description, input } = { ...call, ...FOR_PROGRAMS[call.name] };
  const schema = inputSchemaOf(input);
  for (const [name, field] of Object.entries(schema.properties ?? {})) {
    field.description = MEANINGS[`${call.name}.${name}`] ?? field.description ?? MEANINGS[name];
  }
  return { description, input: schema };
}

export function inputSchemaOf(input: z.ZodType): InputSchema {
  const { $schema: _, ...schema } = z.toJSONSchema(input, { io: "input", unrepresentable: "any" });
  return schema as InputSchema;
}
