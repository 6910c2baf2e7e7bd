/** All that the owner can do, whether the store is in this process or behind a host's HTTP API. */

import type { z } from "zod";
import type { AtnEvent } from "../core/events.ts";
import { agentIdOf } from "../core/lifecycle.ts";
import type { Output } from "../core/records.ts";
import type { operations } from "../operations/table.ts";

type Table = typeof operations;

export type CallName = keyof Table;
export type InputOf<Name extends CallName> = z.input<Table[Name]["input"]>;
export type ResultOf<Name extends CallName> = Awaited<ReturnType<Table[Name]["run"]>>;

export interface CallOptions {
  /** Ends the wait, for a call that waits. */
  signal?: AbortSignal | undefined;
  /** A second call with the same key changes nothing, and gets the first one's result. */
  idempotencyKey?: string | undefined;
}

export interface EventOptions {
  /** The id of the last event seen. Without it, events begin from now. */
  after?: number | undefined;
  /** Ends the stream, without an error. */
  signal?: AbortSignal | undefined;
}

export interface Client {
  /** Throws an `AtnError` for whatever was wrong or refused. */
  call<Name extends CallName>(name: Name, input: InputOf<Name>, options?: CallOptions): Promise<ResultOf<Name>>;
  /** Every stored event in order, with no gap, and the live ones between them. Throws `missing` for an expired cursor. */
  events(options?: EventOptions): AsyncIterable<AtnEvent>;
  close(): Promise<void>;
}

/** How an execution ended. `usage` is of all that it started too. */
export type RunResult<Value = unknown> = Omit<ResultOf<"get_result">, "output"> & {
  output: (Output & (unknown extends Value ? unknown : { value: Value })) | null;
};

/** Waits, for as long as it takes, for the result of a run that `start_run` began. */
export async function resultOf(
  client: Client,
  started: Pick<ResultOf<"start_run">, "execution_id" | "conversation"> & { message_id?: number },
  signal?: AbortSignal,
): Promise<RunResult> {
  const { execution_id, conversation } = started;
  for (;;) {
    const result = await client.call("get_result", started, { signal }).catch((error): RunResult => {
      if (error.code !== "missing") throw error;
      const agent = agentIdOf(execution_id);
      const usage = { input_tokens: 0, output_tokens: 0, total_tokens: 0, cost_usd: 0 };
      return {
        agent,
        execution_id,
        conversation,
        status: "killed",
        output: null,
        error: "It was removed, with its record.",
        usage,
      };
    });
    if (result.status === "completed" || result.status === "failed" || result.status === "killed") return result;
  }
}
