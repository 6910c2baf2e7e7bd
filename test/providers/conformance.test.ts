import { LLMock } from "@copilotkit/aimock";
import { describe, expect, it, onTestFinished } from "vitest";
import { callsOf, type Part, textOf } from "../../src/core/conversation.ts";
import {
  answers,
  ask,
  failureOf,
  KEY,
  MEDIA,
  mocked,
  modelAt,
  said,
  status,
  stream,
  TYPES,
  user,
  WHOLE,
} from "./support.ts";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const OTHER = { provider: "other", id: "other" };
const call = (id: string, input = "{}", name = "weather"): Part => ({ type: "call", id, name, input });

/** Every value under one of these keys, at any depth. */
function valuesOf(body: unknown, ...keys: string[]) {
  const found: any[] = [];
  JSON.stringify(body, (key, value) => {
    if (keys.includes(key)) found.push(value);
    return value;
  });
  return found;
}

describe.each(TYPES)("%s", (type) => {
  it("streams a tool call and then an answer from aimock", async () => {
    const mock = new LLMock({ port: 0, host: "127.0.0.1", chunkSize: 5 });
    const usage = { prompt_tokens: 30, completion_tokens: 7, input_tokens: 30, output_tokens: 7 };
    const counted = { usage: { ...usage, promptTokenCount: 30, candidatesTokenCount: 7 } };
    const hasResult = ({ messages }) => messages.some(({ role, content }) => role === "tool" && /Sunny/.test(content));
    mock.on({ predicate: hasResult }, { content: "It is sunny in both cities.", ...counted });
    const toolCalls = ["Oslo", "Zürich"].map((city) => ({ name: "weather", arguments: JSON.stringify({ city }) }));
    mock.on({ userMessage: "Weather?", systemMessage: "Be brief.", toolName: "weather" }, { toolCalls, ...counted });
    const model = await modelAt(await mock.start(), type);
    onTestFinished(() => mock.stop());

    const turns = [user("Weather?")];
    const first = await ask(model, { turns });
    expect(first.stop).toBe("tool_calls");
    expect(callsOf(first.parts).map(({ name, input }) => ({ name, arguments: input }))).toEqual(toolCalls);

    const deltas: string[] = [];
    const onProgress = (delta) => delta?.type === "text" && deltas.push(delta.text);
    const second = await ask(model, { turns: [...turns, said(model, first), answers(first)] }, { onProgress });
    expect(textOf(second.parts)).toBe("It is sunny in both cities.");
    expect(deltas.length).toBeGreaterThan(1);
    expect(deltas.join("")).toBe("It is sunny in both cities.");
    expect(second).toMatchObject({ stop: "end", tokens: { input: 30, cache_read: 0, cache_write: 0, output: 7 } });
  });

  it("sends its key and its headers", async () => {
    const { model, requests } = await mocked(type, undefined, { headers: { "X-Team": "blue" } });
    await ask(model);
    expect(requests.at(-1)!.headers["x-team"]).toBe("blue");
    expect(Object.values(requests.at(-1)!.headers).join()).toContain(KEY);
  });

  it("never asks for more output than the cap, however hard it is to think", async () => {
    const { model, sent } = await mocked(type);
    for (const reasoning of [undefined, "none", "low", "high"] as const) {
      for (const maxTokens of [16, 3000]) {
        await ask(model, { reasoning, maxTokens });
        expect(valuesOf(sent(), "max_tokens", "max_output_tokens", "maxOutputTokens")).toEqual([maxTokens]);
      }
    }
  });

  it.each(["end", "reset"] as const)("takes a stream that is cut short (%s) for a billable outage", async (how) => {
    for (let length = 1; length < WHOLE[type].length; length++) {
      const { model } = await mocked(type, stream(WHOLE[type].slice(0, length), how));
      expect(await failureOf(ask(model))).toMatchObject({ fault: "outage", billable: true });
    }
  });

  it("takes a connection that closes without an answer for a billable outage", async () => {
    const { model } = await mocked(type, (response) => response.destroy());
    expect(await failureOf(ask(model))).toMatchObject({ fault: "outage", billable: true });
  });

  it("owes nothing to a server that it cannot reach", async () => {
    const { model, stop, origin } = await mocked(type);
    stop();
    const error = await failureOf(ask(model));
    expect(error).toMatchObject({ fault: "outage", billable: false });
    expect(error.message).toContain(`it: cannot reach ${origin}`);
  });

  it("hangs up when aborted, and throws the signal's reason", async () => {
    const closed = Promise.withResolvers();
    const { model } = await mocked(type, (response, seen) => {
      response.on("close", closed.resolve);
      stream(WHOLE[type].slice(0, -1), "hang")(response, seen);
    });
    const controller = new AbortController();
    const reason = new Error("enough");
    const listener = { signal: controller.signal, onProgress: () => controller.abort(reason) };
    expect(await failureOf(ask(model, {}, listener))).toBe(reason);
    await closed.promise;
  });

  it("keeps its key out of an error, which is one line", async () => {
    const { model } = await mocked(type, status(401, { error: { message: `Bad key:\n\u001b[2J${KEY}` } }));
    const { message } = await failureOf(ask(model));
    expect(message.replace(/secret:\w+/, "secret")).toBe(
      "it: Bad key: [2J[secret] (HTTP 401); check providers.it.api_key",
    );
  });

  it("is sent another provider's turns without their thinking, and with ids that every API takes", async () => {
    const { model, sent } = await mocked(type);
    const provider_data = {
      anthropic: { signature: "PRIVATE" },
      openai: { itemId: "PRIVATE", reasoningEncryptedContent: "PRIVATE" },
      google: { thoughtSignature: "PRIVATE" },
    };
    const thinking: Part = { type: "thinking", text: "PRIVATE", provider_data };
    const reply = { parts: [thinking, { ...call(`functions.weather:0|${"x".repeat(99)}`), provider_data }] };
    const turns = [user("Go."), said(OTHER, reply), answers(reply), said(OTHER, reply), answers(reply)];
    await ask(model, { turns });
    expect(JSON.stringify(sent())).not.toContain("PRIVATE");
    const ids = valuesOf(sent(), "id", "tool_use_id", "call_id", "tool_call_id");
    expect(ids).toEqual([ids[0], ids[0], ids[2], ids[2]]);
    expect(ids[0]).not.toBe(ids[2]);
    for (const id of ids) expect(id).toMatch(/^[A-Za-z0-9]{9}$/);
  });

  it("keeps calls and results paired when compaction moves them", async () => {
    const { model, sent } = await mocked(type);
    const reply = { parts: [call("a")] };
    const pair = () => [said(OTHER, reply), answers(reply)];
    const kept = pair();
    await ask(model, { turns: [user("Go."), ...pair(), ...kept] });
    await ask(model, { turns: [user("Summary."), ...kept, ...pair()] });
    const ids = valuesOf(sent(), "id", "tool_use_id", "call_id", "tool_call_id");
    expect(ids).toEqual([ids[0], ids[0], ids[2], ids[2]]);
    expect(ids[0]).not.toBe(ids[2]);
  });

  it("is sent a call that a model botched in a form that it accepts", async () => {
    const { model, sent } = await mocked(type);
    const reply = { parts: [call("a", '{"city": "Os'), call("b", "[1]", "functions.the weather")] };
    await ask(model, { turns: [user("Go."), said(model, reply), answers(reply)] });
    const inputs = valuesOf(sent(), "arguments", "args", ...(type === "anthropic" ? ["input"] : []));
    expect(inputs.map((input) => (typeof input === "string" ? input : JSON.stringify(input)))).toEqual(["{}", "{}"]);
    for (const name of valuesOf(sent(), "name")) expect(name).toMatch(/^[\w-]+$/);
  });

  it("is sent no blank text, empty message or half a character", async () => {
    const { model, sent } = await mocked(type);
    const reply = { parts: [{ type: "text", text: "\n" } as Part, call("a")] };
    const silent = [[], [{ type: "thinking", text: "Hm." } as Part]].map((parts) => said(model, { parts }));
    const turns = [user(" "), silent[0]!, user("\ud83d"), silent[1]!, user("On."), said(model, reply)];
    await ask(model, { system: "", turns: [...turns, answers(reply, { text: "" })] });
    const contents = valuesOf(sent(), "text", "content", "output", "parts", "system").filter((value) => value !== null);
    for (const content of contents) expect(typeof content === "string" ? content.trim() : content).not.toHaveLength(0);
    expect(JSON.stringify(sent())).not.toContain("\\ud83d");
  });

  it.each([false, true])("is shown an image in a tool's result as an image (is_error: %s)", async (is_error) => {
    const { model, sent } = await mocked(type);
    const reply = { parts: [call("a")] };
    const images = [{ media_type: "image/png", base64: PIXEL }];
    await ask(model, { turns: [user("Look."), said(model, reply), answers(reply, { images, is_error })] });
    const shown = valuesOf(sent(), "data", "url", "image_url").filter((value) => typeof value === "string");
    expect(shown).toEqual([type === "anthropic" || type === "gemini" ? PIXEL : `data:image/png;base64,${PIXEL}`]);
    if (sent().messages && type !== "anthropic") {
      expect(sent().messages.map(({ role }) => role)).toEqual(["system", "user", "assistant", "tool", "user"]);
    }
  });

  it("is sent a user's image as an image, and a PDF as a document or else as its text", async () => {
    const { model, sent } = await mocked(type);
    await ask(model, { turns: [{ role: "user", text: "Look.", media: MEDIA }] });
    const [image, document] = ["data:image/png;base64,UE5H", "data:application/pdf;base64,UERG"];
    const asText = [{ image_url: { url: image } }, { type: "text", text: "[Page 1] Tea" }];
    const expected = {
      anthropic: [
        { type: "image", source: { media_type: "image/png", data: "UE5H" } },
        { type: "document", title: "menu.pdf", source: { media_type: "application/pdf", data: "UERG" } },
      ],
      openai: [{ image_url: image }, { type: "input_file", filename: "menu.pdf", file_data: document }],
      gemini: MEDIA.map(({ media_type: mimeType, base64: data }) => ({ inlineData: { mimeType, data } })),
      ollama: asText,
      openai_compat: asText,
    };
    expect(valuesOf(sent(), "content", "parts").find((parts) => parts[0]?.text === "Look.")).toMatchObject([
      { text: "Look." },
      ...expected[type],
    ]);
  });

  it("is sent a thread's calls even when it has no tools left", async () => {
    const { model, sent } = await mocked(type);
    const reply = { parts: [call("a")] };
    await ask(model, { tools: [], turns: [user("Go."), said(model, reply), answers(reply)] });
    expect(JSON.stringify(sent())).toContain("Sunny.");
    if (type === "anthropic") expect(sent()).toMatchObject({ tools: [{}], tool_choice: { type: "none" } });
    else expect(sent().tools).toBeUndefined();
  });
});
