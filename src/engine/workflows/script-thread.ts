/** The entry of a thread that holds scripts. It is given one request at a time. */
import { parentPort } from "node:worker_threads";
import type { ScriptTurn } from "../../core/workflow.ts";
import { cpuMs, type Ending, type Interpreter, openInterpreter, type Script } from "./interpreter.ts";

/** After this it answers, so that other scripts have their turns while one catches up. */
const SHARE_MS = 100;

export interface TurnsRequest {
  key: number;
  /** Given with its first turn. */
  script: Script | undefined;
  turns: ScriptTurn[];
  /** How many of its calls have been made. */
  made: number;
  /** The processor time that each turn may take. */
  mostMs: number;
}

export interface TurnsReply {
  /** How many of the turns it ran. */
  ran: number;
  calls: string[];
  hasMore: boolean;
  ending: Ending | undefined;
  bytes: number;
  cpuMs: number;
}

const interpreters = new Map<number, Interpreter>();

async function runTurns({ key, script, turns, made, mostMs }: TurnsRequest): Promise<TurnsReply> {
  const began = cpuMs();
  if (script) interpreters.set(key, await openInterpreter(script, turns[0]?.at ?? 0));
  const interpreter = interpreters.get(key) as Interpreter;
  interpreter.skipTo(made);
  let ran = 0;
  for (const turn of turns) {
    interpreter.run(turn, mostMs);
    ran++;
    if (cpuMs() - began > SHARE_MS) break;
  }
  const { ending, bytes } = interpreter;
  return { ran, ...interpreter.nextCalls(), ending, bytes, cpuMs: cpuMs() - began };
}

parentPort?.on("message", async (request: TurnsRequest | { drop: number }) => {
  if (!("drop" in request)) return parentPort?.postMessage(await runTurns(request));
  interpreters.get(request.drop)?.dispose();
  interpreters.delete(request.drop);
});
parentPort?.postMessage("ready");
