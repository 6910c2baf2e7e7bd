/** `atn.run` and `atn.stream`. */
import { resolve } from "node:path";
import { z } from "zod";
import type { AtnEvent } from "../core/events.ts";
import { asJsonSchema, isZod } from "../definitions/json-schema.ts";
import { type Client, type ResultOf, type RunResult, resultOf } from "../runtime/client.ts";

export type Schema<Value> = z.ZodType<Value> | Record<string, unknown>;

/** An image, a PDF or a text file. */
export interface AttachedFile {
  name: string;
  /** ATN goes by the content. */
  media_type?: string;
  /** Its bytes, or those in base64. */
  data: Uint8Array | string;
}

/** How `atn.run` starts its execution. */
export interface RunOptions<Value = unknown> {
  /** A conversation's id or name. A new name begins one. */
  conversation?: string;
  /** The guest, such as a customer, whose message this is. Each has conversations and a workspace of their own. */
  from?: string;
  attachments?: AttachedFile[];
  /** A zod schema or a JSON Schema that the result must match. The result is then in `output.value`. */
  schema?: Schema<Value>;
  /** JSON that your tools get as `context.context`. No model sees it. */
  context?: unknown;
  /** The folder whose conversation it goes on with, and the workspace of a new one. */
  cwd?: string;
  /** A model, or `provider:model`, for this execution alone. */
  model?: string;
  /** Archive the conversation first. */
  fresh?: boolean;
  /** Interrupts the execution, whose status is then `killed`. */
  signal?: AbortSignal;
}

/** The events of one run, with all that it starts. They end when it does. To stop reading them does not stop the run. */
export interface RunStream<Value = unknown> extends AsyncIterable<AtnEvent> {
  result: Promise<RunResult<Value>>;
}

type Started = ResultOf<"start_run">;

export async function run<Value>(
  client: Client,
  agent_id: string,
  message: string | undefined,
  options: RunOptions<Value>,
  onStarted: (started: Started) => Promise<void> | void = () => {},
): Promise<RunResult<Value>> {
  const { signal, schema, cwd, attachments, ...rest } = options;
  await client.call("check_agent", { agent_id, model: options.model });
  signal?.throwIfAborted();
  const started = await client.call("start_run", {
    ...rest,
    agent_id,
    message,
    cwd: cwd && resolve(cwd),
    schema: schema && asJsonSchema(schema),
    attachments: attachments?.map(inBase64),
  });
  await onStarted(started);
  const result = await resultOf(client, started, signal).catch(async (error) => {
    if (!signal?.aborted) throw error;
    const reader = await client.call("get_result", { ...started, timeout: "1ms" });
    await client.call("interrupt_agent", { agent_id, execution_id: reader.execution_id });
    return resultOf(client, started);
  });
  return parsed(result, schema);
}

function inBase64({ data, ...file }: AttachedFile) {
  return { ...file, data: typeof data === "string" ? data : Buffer.from(data).toString("base64") };
}

/** A zod schema may have defaults, transforms and refinements, which its JSON Schema leaves out. */
async function parsed<Value>(result: RunResult, schema: Schema<Value> | undefined): Promise<RunResult<Value>> {
  if (!isZod(schema) || !result.output) return result as RunResult<Value>;
  const { success, data, error } = await schema.safeParseAsync(result.output.value);
  if (success) return { ...result, output: { ...result.output, value: data } } as RunResult<Value>;
  return {
    ...result,
    output: null,
    status: "failed",
    error: `The answer does not match the schema: ${z.prettifyError(error)}`,
  };
}

export function stream<Value>(
  client: Client,
  agentId: string,
  message: string | undefined,
  options: RunOptions<Value>,
): RunStream<Value> {
  const started = Promise.withResolvers<Started>();
  const stop = new AbortController();
  const ours = new Set<string | null>();
  const closed = new Set<string | null>();
  let last: string | undefined;

  async function follow(into: ReadableStreamDefaultController<AtnEvent>): Promise<void> {
    for await (const event of client.events({ signal: stop.signal })) {
      const { message_id } = await started.promise;
      const isBeneath = event.type === "execution.started" && event.data.started_by && ours.has(event.data.started_by);
      // A message that its execution ended without reading passes to the next one.
      const hasMessage = event.type === "message.read" && event.data.message_ids.includes(message_id);
      if (isBeneath || hasMessage) ours.add(event.execution_id);
      if (/^execution\.(completed|failed|killed)$/.test(event.type)) closed.add(event.execution_id);
      if (ours.has(event.execution_id) && !stop.signal.aborted) into.enqueue(event);
      if (last && closed.has(last)) return;
    }
  }

  const result = run(client, agentId, message, options, async (given) => {
    const tree = await client.call("get_execution_tree", { execution_id: given.execution_id });
    for (const { id } of tree) ours.add(id);
    started.resolve(given);
  });
  const events = new ReadableStream<AtnEvent>({
    start: (into) =>
      void Promise.all([follow(into), result])
        .then(() => into.close())
        .catch((error) => into.error(error)),
    cancel: () => stop.abort(),
  });
  result.then(
    ({ execution_id }) => {
      last = execution_id;
      if (closed.has(last)) stop.abort();
    },
    (error) => {
      stop.abort();
      started.reject(error);
    },
  );
  started.promise.catch(() => {});
  return { result, [Symbol.asyncIterator]: () => events.values() };
}
