import { resolve } from "node:path";
import { z } from "zod";
import type { Projects } from "../connectors/projects.ts";
import type { ToolSpec } from "../core/conversation.ts";
import { type Definition, type ModelFields, OWNER, type Spec } from "../core/definition.ts";
import { AtnError, isRefusal } from "../core/errors.ts";
import { agentIdOf } from "../core/lifecycle.ts";
import { parse } from "../core/parse.ts";
import type { Attachment, Execution, Marks } from "../core/records.ts";
import type { Secrets } from "../core/secrets.ts";
import type { Entry } from "../core/transcript.ts";
import type { Problem } from "../definitions/problem.ts";
import type { Project } from "../project/project.ts";
import type { Providers } from "../providers/model.ts";
import * as agents from "../store/agents.ts";
import * as counters from "../store/counters.ts";
import type { Encoded } from "../store/messages.ts";
import type { Store, Tx } from "../store/store.ts";
import { hold } from "../store/trees.ts";
import { runOf } from "../supervisor/approvals.ts";
import { keepReadOnly, keepToGuest } from "../supervisor/guests.ts";
import { alertOwner } from "../supervisor/post.ts";
import type { Undo } from "../undo/undo.ts";

export interface Caller {
  /** An agent's id, or the owner's. */
  id: string;
  /** For an agent: the execution that calls, and the model and tools that it is working with. */
  execution?: Execution;
  fields?: ModelFields;
  /** Whether it has been offered a tool. Only a connector knows the names of its own. */
  hasTool?: (name: string) => boolean;
  /** The reply that makes the call. */
  reply?: Pick<Entry, "id" | "conversation"> | undefined;
  /** For the owner: where the command was typed. */
  cwd?: string | undefined;
  /** For the owner's program: the guest that it speaks for. */
  guest?: string | undefined;
  /** For the owner: the work that the message starts may only read. */
  isPlanning?: boolean | undefined;
  /** For the messages that it sends. */
  marks?: Marks;
  /** For the first message of a child that it creates. */
  data?: unknown;
  /** For a script: the owner has let it pass `agents_per_run`. */
  isBeyondLimit?: boolean;
  /** For the owner: the files in the input, which were read before the transaction began. */
  attachments?: Attachment[];
  /** For the owner: the message in the input, which was encoded then too. */
  encoded?: Encoded;
}

type Rule<Input> = (tx: Tx, caller: Caller, input: Input) => Promise<void> | void;

/** Something that can be asked of ATN. The tools, the HTTP routes, the MCP server and the library are views of these. */
export interface Operation<Input extends z.ZodType = z.ZodType, Result = unknown> {
  description: string;
  input: Input;
  /** The schema that callers are shown, where `input` is looser. */
  shown?: z.ZodType;
  /** The schema that agents are shown, where the owner has more fields. */
  forModels?: z.ZodType;
  /** Its HTTP method and path under `/api`. */
  route: `${"GET" | "POST" | "PATCH" | "DELETE"} /${string}`;
  /** The kind of transaction that it runs in. */
  access: "read" | "write";
  /** Does the work on the owner's input that is too slow for a transaction. */
  readInput?(input: z.output<Input>, secrets: Secrets): Promise<Pick<Caller, "attachments" | "encoded">>;
  /** Work that must come first, in transactions of its own. It is safe to repeat, and shows the caller nothing. */
  prepare?(store: Store, caller: Caller, input: z.output<Input>, signal?: AbortSignal): Promise<void>;
  /** Throws if the caller may not. */
  allowed: Rule<z.output<Input>>;
  /** Writes only rows and wakes, and last of all the file of an agent that it changes. */
  run(tx: Tx, caller: Caller, input: z.output<Input>): Promise<Result>;
  /** For work that is too much for one transaction: does more of it, and says whether any is left. */
  rest?(tx: Tx, result: Result): Promise<boolean>;
  /** The result as a model should read it, where JSON would not do. */
  tell?(result: Result, input: z.input<Input>): string;
  /** Its result has a `status`. While that is open, the caller is kept waiting, for `timeout` at most. */
  waits?: true;
}

export function defineOperation<Input extends z.ZodType, Result>(operation: Operation<Input, Result>) {
  return operation;
}

export interface DefinitionFault {
  /** The field that it is in. */
  key: string;
  severity: "error" | "warning";
  message: string;
}

/** What the process that serves a call has, beside the store. */
export interface Host {
  store: Store;
  providers: Providers;
  isDaemon: boolean;
  undo: Undo;
  projects: Projects;
  listTools(cwd?: string): Promise<{ tools: (ToolSpec & { source: string })[]; problems: string[] }>;
  /** A folder's set-up, as an agent that worked there could read it. */
  projectAt(cwd: string): Project;
  reload(): Promise<Problem[]>;
  faultsIn(tx: Tx, id: string, spec: Spec): DefinitionFault[];
  /** Throws what would fail an execution at once, and returns what the owner should hear before one. */
  checkRunnable(definition: Definition): Promise<string[]>;
}

/** An operation that reaches outside the store, and opens its own transactions. */
export interface HostOperation<Input extends z.ZodType = z.ZodType, Result = unknown>
  extends Pick<Operation<Input>, "description" | "input" | "route"> {
  access: "host";
  run(host: Host, input: z.output<Input>): Promise<Result>;
}

export function defineHostOperation<Input extends z.ZodType, Result>(
  operation: Omit<HostOperation<Input, Result>, "access">,
): HostOperation<Input, Result> {
  return { ...operation, access: "host" };
}

// These patterns reach models, and llama.cpp cannot make a grammar of `\w` or `\d`.
export const AgentId = z.string().regex(/^[A-Za-z0-9_.-]+$/, "expected an agent's id");
export const ExecutionId = z.string().regex(/^[A-Za-z0-9_.-]+@[0-9]+$/, "expected an execution's id, such as boss@1");
/** Text that is stored as it is, and shown on one line. */
export const Label = z
  .string()
  .min(1)
  .max(200)
  .refine((text) => text.trim() && !/[\p{Cc}\p{Cs}]/u.test(text), "expected one line of text");
export const Cwd = z
  .string()
  .startsWith("/")
  .refine((path) => !path.includes("\0"), "expected a path")
  .transform((path) => resolve(path))
  .optional()
  .describe("The caller's folder. It selects the conversation, and becomes the workspace of a new one");
export const OfAgent = z.strictObject({ agent_id: AgentId });

export function pageSize(usual: number) {
  return z.number().int().min(1).max(1000).default(usual);
}

export async function perform<Input extends z.ZodType, Result>(
  tx: Tx,
  operation: Operation<Input, Result>,
  caller: Caller,
  given: unknown,
): Promise<Result> {
  const input = parse(operation.input, given);
  const { agent_id } = input as Partial<About>;
  if (caller.execution && agent_id) await keepToGuest(tx, caller.execution, agent_id);
  if (caller.execution && agent_id && operation.access === "write") await keepReadOnly(tx, caller.execution, agent_id);
  await operation.allowed(tx, caller, input);
  return operation.run(tx, caller, input);
}

/** A refusal that the owner should hear of too, once in a run. */
export class Runaway extends AtnError {
  override readonly name = "Runaway";

  constructor(message: string) {
    super("refused", message);
  }
}

/** Does something for an execution. If that is refused, nothing of it stays, and the transaction goes on. */
export async function attempt<T>(tx: Tx, execution: Execution, work: () => Promise<T>): Promise<T | AtnError> {
  try {
    return await tx.savepoint(work);
  } catch (error) {
    if (!isRefusal(error)) throw error;
    if (error instanceof Runaway && (await countInRun(tx, execution, "alarms")) === 1) {
      await alertOwner(tx, `${execution.agent_id} was stopped short. ${error.message}`, execution);
    }
    return error;
  }
}

/** Counts one more for an execution's whole run, which may have begun in another tree. */
export async function countInRun(tx: Tx, execution: Execution, what: "spawned" | "alarms"): Promise<number> {
  await hold(tx, agentIdOf(runOf(execution)));
  return counters.next(tx, `${what}:${runOf(execution)}`);
}

export function anyone(): void {}

export function ownerOnly(_: Tx, caller: Caller): void {
  if (caller.id !== OWNER) throw new AtnError("refused", "Only the owner may do that.");
}

type About = { agent_id: string };

export async function above(tx: Tx, caller: Caller, { agent_id }: About): Promise<void> {
  const { ancestors } = await agents.get(tx, agent_id);
  if (caller.id === OWNER || ancestors.includes(caller.id)) return;
  throw new AtnError("refused", `That works only on agents beneath you, and ${agent_id} is not one.`);
}

export async function aboveOrSelf(tx: Tx, caller: Caller, input: About): Promise<void> {
  if (caller.id !== input.agent_id) await above(tx, caller, input);
}

export async function parentOnly(tx: Tx, caller: Caller, { agent_id }: About): Promise<void> {
  const { parent_id } = await agents.get(tx, agent_id);
  if (caller.id === OWNER || caller.id === parent_id) return;
  throw new AtnError("refused", `Only the parent of ${agent_id}, or the owner, may do that.`);
}
