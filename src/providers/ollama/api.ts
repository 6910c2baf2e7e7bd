/** Ollama's own API. Unlike its OpenAI-compatible one, it describes the models, and lets a request set the window. */
import { APICallError } from "@ai-sdk/provider";
import { z } from "zod";
import type { ProviderSetup } from "../entries.ts";
import { fetchOver, type Http } from "../http.ts";

export interface OllamaModel {
  /** Such as `tools`, `thinking` and `vision`. An old server does not say. */
  capabilities: string[] | undefined;
  /** The window that it was trained for. */
  trainedWindow: number | undefined;
  /** What its Modelfile sets. */
  modelfile: { num_ctx: number | undefined; repeat_penalty: number | undefined };
  /** Whether the server passes its calls on to Ollama's paid service. */
  isRemote: boolean;
}

export interface OllamaApi {
  /** The models that run on the server itself, the newest first. */
  pulled(signal?: AbortSignal): Promise<string[]>;
  show(model: string, signal?: AbortSignal): Promise<OllamaModel>;
  version(signal?: AbortSignal): Promise<string>;
  chat(body: object, signal?: AbortSignal): Promise<Response>;
}

const Tags = z.object({ models: z.array(z.object({ name: z.string(), remote_host: z.string().optional() })) });
const Version = z.object({ version: z.string() });
const Show = z.object({
  details: z.object({}),
  capabilities: z.array(z.string()).optional(),
  model_info: z.record(z.string(), z.unknown()).nullish(),
  parameters: z.string().default(""),
  remote_host: z.string().optional(),
});

/** Each request throws an `APICallError` if it is turned down, or if the answer is not Ollama's. */
export function ollamaApi(entry: ProviderSetup, http: Http): OllamaApi {
  const fetch = fetchOver(http);
  const headers = {
    "content-type": "application/json",
    ...(entry.api_key && { authorization: `Bearer ${entry.api_key}` }),
    ...entry.headers,
  };
  const urlOf = (path: string) => `${entry.base_url}/api/${path}`;

  async function send(path: string, signal?: AbortSignal, body?: object): Promise<Response> {
    const url = urlOf(path);
    const response = await fetch(url, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body), signal });
    if (response.ok) return response;
    throw new APICallError({
      message: response.statusText,
      url,
      requestBodyValues: body,
      statusCode: response.status,
      responseHeaders: Object.fromEntries(response.headers),
      responseBody: await response.text(),
    });
  }

  async function read<Answer>(shape: z.ZodType<Answer>, path: string, signal?: AbortSignal, body?: object) {
    const response = await send(path, signal, body);
    // A connection that breaks is an outage, and says nothing of what kind of server this is.
    const text = await response.text();
    try {
      return shape.parse(JSON.parse(text));
    } catch {
      const message = "the answer is not Ollama's";
      throw new APICallError({ message, url: urlOf(path), requestBodyValues: body, statusCode: response.status });
    }
  }

  return {
    async pulled(signal) {
      const { models } = await read(Tags, "tags", signal);
      return models.filter(({ remote_host }) => !remote_host).map(({ name }) => name);
    },
    async show(model, signal) {
      const { capabilities, model_info, parameters, remote_host } = await read(Show, "show", signal, { model });
      return {
        capabilities,
        trainedWindow: Number(model_info?.[`${model_info["general.architecture"]}.context_length`]) || undefined,
        modelfile: { num_ctx: numberIn(parameters, "num_ctx"), repeat_penalty: numberIn(parameters, "repeat_penalty") },
        isRemote: Boolean(remote_host),
      };
    },
    version: async (signal) => (await read(Version, "version", signal)).version,
    chat: (body, signal) => send("chat", signal, body),
  };
}

function numberIn(parameters: string, name: string): number | undefined {
  return Number(new RegExp(`^${name}\\s+(\\S+)`, "m").exec(parameters)?.[1]) || undefined;
}
