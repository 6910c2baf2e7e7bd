/**
 * The Claude Agent SDK as a model. Each call resumes its conversation in a new process, gives it what is new, and ends
 * the process at the end of its next reply. So there is one loop, the engine's, and only a call in flight has a process.
 */
import type { Environment } from "../../core/config.ts";
import { claudeFolder } from "../../core/places.ts";
import type { Secrets } from "../../core/secrets.ts";
import type { CallModel } from "../call.ts";
import type { Link } from "../chain.ts";
import { explain } from "../faults.ts";
import type { Listener, ModelReply, ModelRequest } from "../model.ts";
import { type Bookmark, claimEnd, markEnd, marked, resumed, retold, sweep } from "./conversation.ts";
import type { Block } from "./messages.ts";
import { findSdk } from "./package.ts";
import { errorOf, type Failure, readReply } from "./reply.ts";
import { runSdk, type Setup } from "./sdk.ts";
import { search } from "./search.ts";
import { offer } from "./tools.ts";

const SWEEP_EVERY_MS = 24 * 3_600_000;
/** Spent by any reply, so the SDK cannot make a second call of its own, as it would after one that is empty or cut. */
const ONE_REPLY = { maxBudgetUsd: 1e-9 };

interface Opening extends Link {
  home: string;
  env: Environment;
  secrets: Secrets;
}

type Attempt = (setup: Setup, request: ModelRequest, listener: Listener) => Promise<ModelReply | Failure>;

export function openClaude({ entry, id, home, env, secrets }: Opening): { call: CallModel; search?: CallModel } {
  const sdk = findSdk(home) as string;
  let sweptAt = 0;

  function explained(attempt: Attempt): CallModel {
    return async (request, listener) => {
      if (sweptAt < Date.now() - SWEEP_EVERY_MS) {
        sweptAt = Date.now();
        // There may be no folder yet, and what cannot be deleted today does no harm.
        await sweep(claudeFolder(home)).catch(() => {});
      }
      const setup = { entry, id, env, sdk, folder: claudeFolder(home, listener.agentId) };
      let begun = false;
      try {
        const outcome = await attempt(setup, request, listener);
        if (!("result" in outcome)) return outcome;
        begun = outcome.begun;
        throw errorOf(outcome.result);
      } catch (error) {
        listener.signal.throwIfAborted();
        throw explain(error, { entry, id, secrets, begun });
      }
    };
  }

  return { call: explained(step), ...(entry.web_search !== false && { search: explained(search) }) };
}

async function step(setup: Setup, request: ModelRequest, listener: Listener): Promise<ModelReply | Failure> {
  const { turns, tools, reasoning } = request;
  // Some models cannot stop thinking, and get the least instead.
  const thinking = reasoning === "none" ? { thinking: { type: "disabled" }, effort: "low" } : { effort: reasoning };

  async function ask(content: Block[], from?: Bookmark): Promise<ModelReply | Failure> {
    const offered = offer(tools);
    const resume = from && { ...from, forkSession: !(await claimEnd(setup.folder, from)) };
    const options = { ...offered.options, ...thinking, ...resume, ...ONE_REPLY };
    const outcome = await readReply(runSdk(setup, { ...request, content, options, signal: listener.signal }), listener);
    if ("result" in outcome) return outcome;
    const { parts, stop, tokens, bookmark } = outcome;
    if (bookmark) await markEnd(setup.folder, bookmark);
    const translated = parts.map((part) => (part.type === "call" ? offered.translate(part) : part));
    return { parts: marked(translated, turns, bookmark), stop, tokens };
  }

  const known = resumed(turns, setup.entry.name);
  const outcome = known && (await ask(known.content, known.from));
  return outcome && !isLost(outcome) ? outcome : ask(retold(turns));
}

/** The SDK could not open its conversation, which was deleted or damaged, or is on another machine. */
function isLost(outcome: ModelReply | Failure): boolean {
  return "result" in outcome && !outcome.begun && outcome.result.subtype === "error_during_execution";
}
