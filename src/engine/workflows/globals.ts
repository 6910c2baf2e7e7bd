import type { CallResult, ScriptCall } from "../../core/workflow.ts";

/** All that a script can reach outside its interpreter. Only text passes through. */
export interface Outlet {
  call(json: string): void;
  returned(json: string): void;
  threw(message: string, stack: string): void;
}

/**
 * Gives a script its globals, and returns the function that runs each turn. It is copied into the interpreter as
 * text, so it can use nothing from outside itself.
 */
export function installGlobals(outlet: Outlet, script: () => Promise<unknown>): (given: string) => void {
  const DEFAULT_CONCURRENCY = 16;
  const MOST_CALL_CHARS = 1_000_000;
  const LOGS = { aTurn: 1000, chars: 2000 };
  const { parse, stringify } = JSON;

  const waiting = new Map<number, PromiseWithResolvers<unknown> & { error: Error }>();
  let calls = 0;
  let logs = 0;
  let hasBegun = false;

  /** Plain JSON would turn each of these into `{}` without a word. */
  function toJson(data: unknown): string | undefined {
    return stringify(data, (_, value) => {
      if (typeof value !== "object" || value === null) return value;
      if (value instanceof Promise) throw new TypeError("A promise is not a value. Await it first.");
      if (value instanceof Error) return { ...value, name: value.name, message: value.message };
      if (value instanceof Map) return Object.fromEntries(value);
      return value instanceof Set ? [...value] : value;
    });
  }

  function send(call: ScriptCall): number {
    const json = toJson(call) as string;
    if (json.length > MOST_CALL_CHARS) throw new RangeError("A child may be given up to 500,000 characters.");
    outlet.call(json);
    return calls++;
  }

  function resultOf(call: ScriptCall): Promise<unknown> {
    const result = Promise.withResolvers();
    // Made now, so that its stack has the line of the call.
    waiting.set(send(call), { ...result, error: new Error() });
    return result.promise;
  }

  async function agent(prompt: unknown, fields: unknown = {}): Promise<unknown> {
    if (typeof prompt !== "string" || !prompt.trim()) throw new TypeError("agent: the prompt must be some text.");
    if (typeof fields !== "object" || Array.isArray(fields)) {
      throw new TypeError('agent: the fields must be an object, such as { agent_type: "review" }.');
    }
    return resultOf({ type: "agent", fields: { ...fields, prompt } });
  }

  async function map<Item>(
    items: Iterable<Item>,
    work: (item: Item, index: number) => unknown,
    options?: { concurrency?: number },
  ): Promise<unknown[]> {
    if (typeof items !== "object" || !items?.[Symbol.iterator]) throw new TypeError("map: the items must be a list.");
    if (typeof work !== "function") throw new TypeError("map: give it a function to call for each item.");
    const stray = typeof options === "object" && Object.keys(options ?? {}).find((key) => key !== "concurrency");
    if (stray) throw new TypeError(`map: its only option is concurrency, not "${stray}".`);
    const concurrency = typeof options === "object" ? options?.concurrency : options;
    const most = concurrency ?? DEFAULT_CONCURRENCY;
    if (typeof most !== "number" || !(most >= 1)) throw new RangeError("map: concurrency must be a number from 1 up.");
    const list = [...items];
    const results = list.map((): unknown => undefined);
    let next = 0;
    async function lane(): Promise<void> {
      try {
        while (next < list.length) {
          const index = next++;
          results[index] = await work(list[index] as Item, index);
        }
      } catch (error) {
        next = list.length;
        throw error;
      }
    }
    await Promise.all(Array.from({ length: Math.min(Math.floor(most), list.length) }, lane));
    return results;
  }

  const sleep = (duration: unknown) => resultOf({ type: "sleep", duration });

  function asText(value: unknown): string {
    if (typeof value !== "object" || value instanceof Error) return String(value);
    try {
      return toJson(value) ?? "";
    } catch (error) {
      // A line of progress is not worth the whole run.
      return `[${(error as Error).message}]`;
    }
  }

  function log(...values: unknown[]): void {
    if (++logs > LOGS.aTurn + 1) return;
    const text = logs > LOGS.aTurn ? "[More lines were left out.]" : values.map(asText).join(" ");
    send({ type: "log", text: text.length > LOGS.chars ? `${text.slice(0, LOGS.chars)}…` : text });
  }

  async function run(): Promise<void> {
    try {
      outlet.returned(toJson(await script()) ?? "");
    } catch (error) {
      if (!(error instanceof Error)) return outlet.threw(asText(error), "");
      const causes = error instanceof AggregateError ? `: ${error.errors.map(asText).join("; ")}` : "";
      outlet.threw((error.name === "Error" ? error.message : String(error)) + causes, String(error.stack));
    }
  }

  function settle({ call, value, error, agent_id }: CallResult): void {
    const result = waiting.get(call);
    waiting.delete(call);
    if (!result) outlet.threw("The script made different calls when it was replayed, so it cannot go on.", "");
    else if (error === undefined) result.resolve(value);
    else result.reject(Object.assign(result.error, { message: error, agent_id }));
  }

  return (given) => {
    logs = 0;
    if (hasBegun) {
      for (const result of parse(given)) settle(result);
      return;
    }
    hasBegun = true;
    Object.assign(globalThis, parse(given), { agent, map, sleep, log });
    run().catch(() => outlet.threw("The script threw something that cannot be shown as text.", ""));
  };
}
