/** A model that a user of the library brings. */
import type { LanguageModelV4 } from "@ai-sdk/provider";
import { answerFormat } from "../answer-format.ts";
import { isScripted } from "../chain.ts";
import type { Message, OpenWire, Options } from "./wire.ts";

/** As the AI SDK's providers name them, before the first dot. */
const TAKES_DOCUMENTS = ["anthropic", "openai", "google"];

export const open: OpenWire = async ({ entry, id }) => {
  // As far as ATN uses them, versions 3 and 4 of the interface differ only in how they hold a file.
  const model = entry.supplied as LanguageModelV4;
  const isClaude = model.provider.includes("anthropic") || id.includes("claude");
  const claude = isClaude ? await import("./anthropic.ts") : undefined;
  const adapt = claude?.forClaude(id);
  const [maker = ""] = model.provider.split(".");

  function withFormat(options: Options): Options {
    if (claude) return maker === "anthropic" ? claude.withClaudeFormat(id, options) : options;
    // Of the rest, only this API is known to let a model call tools while its answer is held to a schema.
    const format = !options.tools || model.provider === "openai.responses" ? answerFormat(options.schema) : undefined;
    if (!format?.isObject) return options;
    const { responseFormat, isStrict: strictJsonSchema } = format;
    return { ...options, responseFormat, providerOptions: { [maker]: { strictJsonSchema } } };
  }

  return {
    imagesInResults: isScripted(entry),
    takesDocuments: isScripted(entry) || TAKES_DOCUMENTS.includes(maker),
    ...(entry.supplied?.specificationVersion === "v3" && { message: withBareFiles }),
    stream: (options) => model.doStream(withFormat(adapt?.(options) ?? options)),
  };
};

function withBareFiles(message: Message): Message {
  if (message.role !== "user") return message;
  const content = message.content.map((part) =>
    part.type === "file" && part.data.type === "data" ? { ...part, data: part.data.data } : part,
  );
  return { role: "user", content } as Message;
}
