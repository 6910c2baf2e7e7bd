import type { Secrets } from "../core/secrets.ts";
import type { CallModel } from "./call.ts";
import { type Link, resolveChain } from "./chain.ts";
import { readEntries, type Sources, secretsIn } from "./entries.ts";
import type { Http } from "./http.ts";
import type { Model, Providers } from "./model.ts";
import { ollamaModels } from "./ollama/models.ts";
import { statusesOf } from "./status.ts";
import { traitsOf } from "./traits.ts";

export type { LanguageModel } from "./entries.ts";

/** Loads no SDK, until a model is called. Before that, it connects only to ask an Ollama for its models. */
export function createProviders(sources: Sources & { secrets: Secrets }): Providers & { close(): Promise<void> } {
  const { config, env, secrets, home = "" } = sources;
  const entries = readEntries(sources);
  for (const secret of secretsIn(entries.values(), env)) secrets.add(secret);
  const models = new Map<string, Promise<Model>>();
  const ollama = ollamaModels(connect);
  let http: Http | undefined;

  async function connect(): Promise<Http> {
    const { createHttp } = await import("./http.ts");
    http ??= createHttp(env);
    return http;
  }

  async function create(link: Link): Promise<Model> {
    if (link.entry.type === "claude_max") {
      const { openClaude } = await import("./claude/claude.ts");
      return { ...(await traitsOf(link)), ...openClaude({ ...link, home, env, secrets }) };
    }
    let call: Promise<CallModel> | undefined;
    const model: Model = {
      ...(await traitsOf(link)),
      async call(request, listener) {
        call ??= import("./call.ts").then(({ openCall }) => openCall({ ...link, traits: model, secrets, connect }));
        return (await call)(request, listener);
      },
    };
    if (model.searchFee) model.search = model.call;
    return model;
  }

  return {
    statuses: () => statusesOf(entries, ollama),
    async notice(fields) {
      const [{ entry, id, isChosen, warning }] = (await resolveChain(entries, config.defaults, fields, ollama)) as [
        Link,
      ];
      return isChosen
        ? `Using ${entry.name}:${id}. To use another model, pass --model or set defaults.model.`
        : warning;
    },
    async chain(fields) {
      const links = await resolveChain(entries, config.defaults, fields, ollama);
      const made = links.map((link) => once(models, [link.entry.name, link.id], () => create(link)));
      return [...new Set(await Promise.all(made))];
    },
    close: async () => http?.close(),
  };
}

function once<Value>(known: Map<string, Value>, identity: unknown[], make: () => Value): Value {
  const key = JSON.stringify(identity);
  const value = known.get(key) ?? make();
  known.set(key, value);
  return value;
}
