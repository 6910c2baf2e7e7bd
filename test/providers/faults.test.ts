import { describe, expect, it } from "vitest";
import {
  ask,
  chat,
  failureOf,
  gemini,
  mocked,
  modelAt,
  serve,
  setUp,
  status,
  stream,
  type Type,
  WHOLE,
} from "./support.ts";

const anthropic = (type: string, message: string, more = {}) => ({ type: "error", error: { type, message, ...more } });
const openai = (type: string, code: string | null, message: string) => ({
  error: { type, code, message, param: null },
});
const google = (code: number, status: string, message: string, ...details: object[]) => ({
  error: { code, status, message, details },
});
const quota = (quotaId: string) =>
  google(
    429,
    "RESOURCE_EXHAUSTED",
    "You exceeded your current quota",
    { violations: [{ quotaId }] },
    { retryDelay: "34s" },
  );

// biome-ignore format: a table
const CASES: [Type, number, string, unknown][] = [
  ["anthropic", 529, "outage", anthropic("overloaded_error", "Overloaded")],
  ["anthropic", 429, "rate_limit", anthropic("rate_limit_error", "This would exceed your limit. Reduce the prompt length.")],
  ["anthropic", 429, "refused", anthropic("rate_limit_error", "No.", { details: { error_code: "enforced_spend_limit_reached" } })],
  ["anthropic", 400, "refused", anthropic("invalid_request_error", "You have reached your specified API usage limits.")],
  ["anthropic", 400, "refused", anthropic("invalid_request_error", "Your credit balance is too low")],
  ["anthropic", 402, "refused", anthropic("billing_error", "Check your payment details")],
  ["anthropic", 403, "refused", anthropic("permission_error", "Not allowed")],
  ["anthropic", 400, "overflow", anthropic("invalid_request_error", "prompt is too long: 200001 tokens > 200000 maximum")],
  ["anthropic", 413, "overflow", anthropic("request_too_large", "Request exceeds the maximum size")],
  ["anthropic", 400, "bad_request", anthropic("invalid_request_error", "messages: Field required")],
  ["openai", 429, "rate_limit", openai("tokens", "rate_limit_exceeded", "Rate limit reached")],
  ["openai", 429, "refused", openai("insufficient_quota", "credit_balance_exhausted", "No credits")],
  ["openai", 429, "overflow", openai("tokens", "rate_limit_exceeded", "Request too large for gpt-5 on tokens per min")],
  ["openai", 400, "overflow", openai("invalid_request_error", "context_length_exceeded", "Too much")],
  ["openai", 503, "outage", openai("service_unavailable_error", "server_is_overloaded", "Busy")],
  ["openai", 408, "outage", ""],
  ["gemini", 429, "rate_limit", quota("GenerateRequestsPerMinutePerProjectPerModel")],
  ["gemini", 429, "refused", quota("GenerateRequestsPerDayPerProjectPerModel-FreeTier")],
  ["gemini", 400, "refused", google(400, "INVALID_ARGUMENT", "No.", { reason: "API_KEY_INVALID" })],
  ["gemini", 400, "refused", google(400, "FAILED_PRECONDITION", "User location is not supported")],
  ["gemini", 400, "overflow", google(400, "INVALID_ARGUMENT", "The input token count (9) exceeds the maximum number of tokens allowed (8).")],
  ["gemini", 503, "outage", google(503, "UNAVAILABLE", "The model is overloaded.")],
  ["ollama", 500, "refused", { error: "model requires more system memory (40 GiB) than is available" }],
  ["ollama", 400, "bad_request", openai("api_error", null, "gemma does not support tools")],
  ["openai_compat", 400, "overflow", { object: "error", message: "This model's maximum context length is 4096 tokens." }],
  ["openai_compat", 500, "overflow", { error: { message: "the request exceeds the available context size" } }],
  ["openai_compat", 422, "bad_request", { detail: [{ msg: "Extra inputs", input: "my prompt is too long" }] }],
  ["openai_compat", 429, "refused", [quota("PerDay")]],
  ["openai_compat", 400, "overflow", { error: { code: 400, message: "Provider returned error", metadata: { raw: JSON.stringify(anthropic("invalid_request_error", "prompt is too long")) } } }],
  ["openai_compat", 500, "bad_request", { error: { message: "Jinja Exception: Conversation roles must alternate" } }],
  ["openai_compat", 400, "bad_reply", openai("invalid_request_error", "tool_use_failed", "Failed to call a function.")],
  ["openai_compat", 502, "outage", "<html><h1>Bad Gateway</h1></html>"],
];

describe("an HTTP error", () => {
  it.each(CASES)("from %s with status %i is %s: %j", async (type, code, fault, body) => {
    const { model } = await mocked(type, status(code, body));
    const error = await failureOf(ask(model));
    expect(error).toMatchObject({ name: "ProviderError", fault, billable: false });
    expect(error.message).toMatch(new RegExp(`^it: [^<\\n]+ \\(HTTP ${code}\\)`));
  });

  it.each<[Type, number, unknown, string]>([
    ["anthropic", 404, anthropic("not_found_error", "model: nope"), 'no model "nope"'],
    ["openai", 400, openai("invalid_request_error", "model_not_found", "It does not exist."), 'no model "nope"'],
    ["gemini", 404, google(404, "NOT_FOUND", "models/nope is not found"), 'no model "nope"'],
    ["ollama", 404, openai("api_error", null, "model 'nope' not found"), "ollama pull nope"],
    ["openai_compat", 404, "404 page not found", "check its base_url"],
    ["openai_compat", 308, "", "check its base_url"],
  ])("from %s (%i) says what to mend", async (type, code, body, advice) => {
    const { model } = await mocked(type, status(code, body), { default_model: "nope" });
    expect(await failureOf(ask(model))).toMatchObject({
      fault: "not_found",
      message: expect.stringContaining(advice),
    });
  });

  it.each([
    [{ "retry-after": "3" }, 3000],
    [{ "retry-after": "0.5" }, 500],
    [{ "retry-after": "3", "retry-after-ms": "2250" }, 2250],
    [{ "retry-after": "Wed, 21 Oct 2015 07:28:20 GMT", date: "Wed, 21 Oct 2015 07:28:00 GMT" }, 20_000],
    [{ "retry-after": "Wed, 21 Oct 2015 07:28:20 GMT" }, undefined],
    [{ "retry-after": "soon" }, undefined],
    [{ "retry-after": "-1" }, undefined],
  ])("with %j asks for a wait of %s ms", async (headers, retryAfterMs) => {
    const { model } = await mocked("openai_compat", status(429, "", headers));
    expect(await failureOf(ask(model))).toMatchObject({ fault: "rate_limit", retryAfterMs });
  });

  it("of no known shape is shown as it came", async () => {
    const { model } = await mocked("openai_compat", status(422, { detail: [{ msg: "Extra inputs" }] }));
    await expect(ask(model)).rejects.toThrow("Extra inputs");
  });

  it("asks for the wait in Gemini's RetryInfo, unless waiting cannot help", async () => {
    const waitAfter = async (id) =>
      (await failureOf(ask((await mocked("gemini", status(429, quota(id)))).model))).retryAfterMs;
    expect([await waitAfter("PerMinute"), await waitAfter("PerDay")]).toEqual([34_000, undefined]);
  });
});

describe("an error inside a stream", () => {
  const failed = (code, message) => ({
    type: "response.failed",
    sequence_number: 9,
    response: { error: { code, message } },
  });

  // biome-ignore format: a table
  describe.each<[Type, string, object, string]>([
    ["anthropic", "outage", anthropic("overloaded_error", "Overloaded"), "Overloaded"],
    ["anthropic", "rate_limit", anthropic("rate_limit_error", "Slow down"), "Slow down"],
    ["openai", "outage", failed("server_error", "Sorry"), "Sorry"],
    ["openai", "overflow", failed("context_length_exceeded", "Too much"), "Too much"],
    ["openai", "refused", { type: "error", sequence_number: 9, ...openai("insufficient_quota", "insufficient_quota", "Spent") }, "Spent"],
    ["gemini", "outage", google(503, "UNAVAILABLE", "Busy"), "Busy"],
    ["gemini", "rate_limit", quota("PerMinute"), "quota"],
    ["openai_compat", "rate_limit", { error: { code: 429, message: "Upstream" } }, "Upstream"],
    ["openai_compat", "outage", { error: { message: "Engine died" } }, "Engine died"],
  ])("from %s is %s", (type, fault, event, words) => {
    it("at the start", async () => {
      const { model } = await mocked(type, stream([event]));
      expect(await failureOf(ask(model))).toMatchObject({ fault, message: expect.stringContaining(words) });
    });

    it("and billable after some output, when it ends the connection", async () => {
      const closed = Promise.withResolvers();
      const { model } = await mocked(type, (response, seen) => {
        response.on("close", closed.resolve);
        stream([...WHOLE[type].slice(0, -1), event], "hang")(response, seen);
      });
      expect(await failureOf(ask(model))).toMatchObject({ fault, billable: true, message: expect.stringContaining(words) });
      await closed.promise;
    });
  });

  it.each<[Type, object[], string, string]>([
    ["gemini", gemini([{ text: "I will" }], "MALFORMED_FUNCTION_CALL"), "bad_reply", "MALFORMED_FUNCTION_CALL"],
    ["gemini", gemini([{ text: "I will" }], "OTHER"), "bad_reply", "OTHER"],
    ["openai_compat", chat([{ content: "I will" }], "error"), "outage", "broke off"],
  ])("is also a reply that %s says it failed to finish", async (type, events, fault, words) => {
    const { model } = await mocked(type, stream(events));
    expect(await failureOf(ask(model))).toMatchObject({ fault, message: expect.stringContaining(words) });
  });

  it("is the model's refusal if it is a verdict of policy, whatever its status", async () => {
    const inStream = await mocked("openai", stream([failed("cyber_policy", "This was flagged.")]));
    const asStatus = await mocked(
      "openai_compat",
      status(400, openai("invalid_request_error", "content_filter", "No.")),
    );
    for (const { model } of [inStream, asStatus]) {
      expect(await ask(model)).toMatchObject({ stop: "refusal", tokens: { input: 0, output: 0 } });
    }
  });
});

it.each([
  ["in many events", Array.from({ length: 50 }, () => ({ content: "x".repeat(100_000) }))],
  ["in one event", [{ content: "x".repeat(9_000_000) }]],
])("a reply of millions of characters, %s, is cut off and not tried again", async (_, deltas) => {
  const { model } = await mocked("openai_compat", stream(chat(deltas)));
  expect(await failureOf(ask(model))).toMatchObject({
    fault: "refused",
    message: expect.stringContaining("4 million"),
  });
});

describe("the connection", () => {
  it("is not tried again when the address is that of a web page", async () => {
    const { model } = await mocked("openai_compat", status(200, "<html>", { "content-type": "text/html" }));
    expect(await failureOf(ask(model))).toMatchObject({
      fault: "refused",
      message: expect.stringContaining("base_url"),
    });
  });

  it("is not tried again when https is spoken to a plain server", async () => {
    const { origin } = await serve(() => {});
    const model = await modelAt(origin.replace("http", "https"), "openai_compat");
    expect(await failureOf(ask(model))).toMatchObject({ fault: "refused", billable: false });
  });

  it("is kept for the next call", async () => {
    const { model, server } = await mocked("openai_compat");
    let connections = 0;
    server.on("connection", () => connections++);
    for (let calls = 0; calls < 6; calls++) await ask(model);
    expect(connections).toBeLessThan(3);
  });

  async function through(env: object, base_url: string) {
    const providers = setUp({ providers: { it: { type: "openai_compat", base_url, default_model: "m" } } }, { env });
    return ask((await providers.chain({}))[0]!);
  }

  it("goes through HTTPS_PROXY, which may lack its scheme", async () => {
    const proxy = await serve(() => {});
    const tunnels: string[] = [];
    proxy.server.on("connect", (request, socket) => {
      tunnels.push(request.url!);
      socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    });
    // The proxy refuses the tunnel, so nothing is sent on.
    const { port } = new URL((await serve(() => {})).origin);
    const error = await failureOf(
      through({ HTTPS_PROXY: proxy.origin.slice(7) }, `https://[::ffff:7f00:1]:${port}/v1`),
    );
    expect(tunnels).toEqual([`[::ffff:7f00:1]:${port}`]);
    expect(error).toMatchObject({ fault: "outage", billable: false });
  });

  it("does not go through a proxy to this machine", async () => {
    const proxy = await serve(status(502, ""));
    const { origin } = await serve(stream(WHOLE.openai_compat));
    expect((await through({ http_proxy: proxy.origin }, origin)).stop).toBe("tool_calls");
  });

  it.each([
    ["as a status", status(429, { error: { message: "Slow down" } })],
    ["in a stream that stays open", stream([{ error: { code: 429, message: "Slow down" } }], "hang")],
  ])("gives an error %s in the same way when a proxy is set", async (_, answer) => {
    const [proxy, { origin }] = [await serve(status(502, "")), await serve(answer)];
    expect(await failureOf(through({ http_proxy: proxy.origin }, origin))).toMatchObject({
      fault: "rate_limit",
      message: expect.stringContaining("Slow down"),
    });
  });

  it("names a proxy variable that holds no address", async () => {
    const { origin } = await serve(stream(WHOLE.openai_compat));
    await expect(through({ HTTPS_PROXY: "not a proxy" }, origin)).rejects.toThrow(/^HTTPS_PROXY is not the address/);
  });
});
