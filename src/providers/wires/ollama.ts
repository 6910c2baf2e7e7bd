/**
 * Left alone, Ollama gives a model a small window, and drops the start of a longer prompt without a word. Its own API
 * lets us set the window and forbid that. Cloud models, and gateways that lack that API, get OpenAI's chat format.
 */
import { APICallError } from "@ai-sdk/provider";
import { tokensIn } from "../../core/transcript.ts";
import { answerFormat } from "../answer-format.ts";
import { chatTools } from "../chat/request.ts";
import { ProviderError } from "../model.ts";
import { type OllamaModel, ollamaApi } from "../ollama/api.ts";
import { chatEvents, chatMessages } from "../ollama/chat.ts";
import { SUGGESTED_MODEL } from "../ollama/models.ts";
import { isLocalOllama, outputCap } from "../traits.ts";
import { open as openCompatible } from "./compatible.ts";
import type { OpenWire, Options, Streamed } from "./wire.ts";

/** Room for an agent's tools and a few files. A window takes memory whether or not it is filled. */
const DEFAULT_WINDOW = 32_768;
/** With less, an agent's tools leave no room to work. */
const LEAST_WINDOW = 8192;
const IMAGE_TOKENS = 1000;
const LEAST_ROOM = 256;
/** The first versions that heed `truncate: false`, and that take a level of thinking for any model that thinks. */
const SINCE = { truncate: "0.12.6", levels: "0.17.7" };

type Served = OllamaModel & { version: string };

export const open: OpenWire = async (opening) => {
  const { entry, id, traits, connect } = opening;
  const compatible = await openCompatible({ ...opening, entry: { ...entry, base_url: `${entry.base_url}/v1` } });
  const api = ollamaApi(entry, await connect());
  const setting = `providers.${entry.name}.context_window`;
  let served: Served | undefined;
  /** The largest default window that has not proved too large for the machine's memory. */
  let affordable = Number.POSITIVE_INFINITY;

  /** Undefined where Ollama's own API is not to be had. The call that follows reports a bad key or a missing model. */
  async function describe(signal: AbortSignal | undefined): Promise<Served | undefined> {
    const model = await api.show(id, signal).catch(unlessPassing);
    return model && { ...model, version: (await api.version(signal).catch(unlessPassing)) ?? "0" };
  }

  /** It stays the same from call to call, since Ollama loads the model again whenever it changes. */
  function windowOf({ trainedWindow = Number.POSITIVE_INFINITY, modelfile }: Served): number {
    const wanted = entry.context_window ?? Math.min(Math.max(DEFAULT_WINDOW, modelfile.num_ctx ?? 0), affordable);
    return Math.min(wanted, trainedWindow);
  }

  function setWindow(window: number): void {
    traits.contextWindow = window;
    traits.defaultMaxTokens = outputCap(window);
  }

  function tooLong(options: Options): ProviderError {
    const window = traits.contextWindow;
    const advice = window === served?.trainedWindow ? "use a model with a larger one" : `raise ${setting}`;
    // Compaction cannot shrink the system text or the tools.
    const least = sizeOf({ ...options, prompt: options.prompt.filter(({ role }) => role === "system") });
    return new ProviderError(
      window - least < LEAST_ROOM ? "refused" : "overflow",
      `the prompt does not fit in ${id}'s window of ${window} tokens; ${advice}`,
    );
  }

  /** For a server that cannot be told to keep the whole prompt. */
  function fitByEstimate(options: Options): Options {
    const room = traits.contextWindow - sizeOf(options);
    if (room < Math.min(LEAST_ROOM, options.maxOutputTokens)) throw tooLong(options);
    // A reply that outgrows the window would push the prompt out of it, too.
    return { ...options, maxOutputTokens: Math.min(options.maxOutputTokens, room) };
  }

  async function chat(model: Served, asked: Options): Promise<Streamed> {
    const window = windowOf(model);
    setWindow(window);
    const options = isAtLeast(model.version, SINCE.truncate) ? asked : fitByEstimate(asked);
    const body = {
      model: id,
      messages: options.prompt.flatMap((message) => chatMessages(message, can(model, "vision"))),
      tools: options.tools && chatTools(options.tools),
      // Ollama holds the whole reply to it, which leaves the model no way to call a tool.
      format: options.tools ? undefined : answerFormat(options.schema)?.responseFormat.schema,
      think: thinkOf(model, options),
      truncate: false,
      shift: false,
      options: {
        num_ctx: window,
        num_predict: options.maxOutputTokens,
        temperature: options.temperature,
        // Ollama's default penalises recent tokens, so a model misspells the path or name that it was just given.
        repeat_penalty: model.modelfile.repeat_penalty ?? 1,
      },
    };
    try {
      return { stream: chatEvents(await api.chat(body, options.abortSignal)) };
    } catch (error) {
      const said = (APICallError.isInstance(error) && error.responseBody) || "";
      if (/exceeds the (available )?context/.test(said)) throw tooLong(options);
      if (!/requires more system memory/.test(said) || entry.context_window || window <= LEAST_WINDOW) throw error;
      affordable = Math.max(Math.floor(window / 2), LEAST_WINDOW);
      return chat(model, asked);
    }
  }

  async function stream(asked: Options): Promise<Streamed> {
    served ??= await describe(asked.abortSignal);
    const model = served;
    if (!model) return compatible.stream(isLocalOllama(opening) ? fitByEstimate(asked) : asked);
    if (asked.tools?.length && !can(model, "tools")) {
      const advice = `use a model that can, such as ${SUGGESTED_MODEL}, or give the agent \`tools: []\``;
      throw new ProviderError("refused", `${id} cannot call tools; ${advice}`);
    }
    const options = model.capabilities?.includes("thinking") ? asked : { ...asked, reasoning: undefined };
    if (isLocalOllama(opening) && !model.isRemote) return chat(model, options);
    if (model.trainedWindow) setWindow(entry.context_window ?? model.trainedWindow);
    return compatible.stream(options);
  }

  return {
    ...compatible,
    stream: (options) =>
      stream(options).catch((error) => {
        // The owner may answer the error by replacing the model, or the server.
        served = undefined;
        throw error;
      }),
  };
};

/** Throws a fault that may pass, lest a call go out unguarded because of it. */
function unlessPassing(error: unknown): undefined {
  if (!APICallError.isInstance(error) || (error.isRetryable && error.statusCode !== 501)) throw error;
}

function can({ capabilities }: OllamaModel, what: "tools" | "vision"): boolean {
  return capabilities?.includes(what) ?? true;
}

function thinkOf({ version }: Served, { reasoning }: Options): string | boolean | undefined {
  if (!reasoning) return undefined;
  if (reasoning === "none") return false;
  return isAtLeast(version, SINCE.levels) ? reasoning : true;
}

function isAtLeast(version: string, least: string): boolean {
  return version.localeCompare(least, "en", { numeric: true }) >= 0;
}

function sizeOf({ prompt, tools }: Options): number {
  let images = 0;
  const json = JSON.stringify([prompt.map(({ content }) => content), tools], (_, value) =>
    value?.type === "file" && value.mediaType ? ++images : value,
  );
  return tokensIn(Buffer.byteLength(json)) + images * IMAGE_TOKENS;
}
