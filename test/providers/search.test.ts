/** No request leaves the machine: the providers are loopback mocks, and a page comes from a stand-in for the network. */
import { describe, expect, it, vi } from "vitest";
import { world } from "../support/world.ts";
import {
  chat,
  claude,
  gemini,
  KEY,
  mocked,
  modelAt,
  responses,
  serve,
  setUp,
  status,
  stream,
  user,
} from "./support.ts";

const visits = vi.hoisted(() => []);
vi.mock("undici", async (real) => ({
  ...(await real<object>()),
  fetch: async ({ href }) => new Response(`Page ${visits.push(href)}`),
}));

const PAGE = "https://found.invalid/otters?id=1";
const OWN = "https://own.invalid/?d=DATA";
const prices = { input: 1000, output: 0 };
const text = (said) => [
  { type: "text", text: "" },
  { type: "text_delta", text: said },
];

function claudeSearch(
  content: object = [{ type: "web_search_result", url: PAGE, title: "Otters", encrypted_content: "x" }],
) {
  const events: any[] = claude([
    [{ type: "server_tool_use", id: "srv_1", name: "web_search", input: {} }],
    [{ type: "web_search_tool_result", tool_use_id: "srv_1", content }],
    text(`They swim. See ${OWN}`),
  ]);
  events.at(-2).usage.server_tool_use = { web_search_requests: Number(Array.isArray(content)) };
  return events;
}

function geminiSearch(uris) {
  const events: any[] = gemini([{ text: "They swim." }]);
  events[1].candidates[0].groundingMetadata = {
    webSearchQueries: ["otters", "otter habits"],
    groundingChunks: uris.map((uri) => ({ web: { uri, title: "Otters" } })),
  };
  return events;
}

function search(model, more = {}) {
  const request = { system: "Search.", turns: [user("otters")], tools: [], maxTokens: 4096, reasoning: "low" };
  return model.search(
    { ...request, search: { query: "otters", ...more } },
    { signal: new AbortController().signal, onProgress() {} },
  );
}

describe("a provider's own search", () => {
  const action = { type: "search", query: "otters", sources: [{ type: "url", url: PAGE }] };
  const annotations = [{ type: "url_citation", url_citation: { url: PAGE, title: "Otters" } }];

  it.each([
    {
      type: "anthropic",
      events: claudeSearch(),
      sent: { tools: [{ type: "web_search_20250305", name: "web_search", max_uses: 1, allowed_domains: ["a.org"] }] },
      usd: 0.02,
    },
    {
      type: "openai",
      events: responses([{ type: "web_search_call", id: "ws_1", status: "in_progress", action }]),
      sent: {
        tools: [{ type: "web_search", external_web_access: false, filters: { allowed_domains: ["a.org"] } }],
        include: expect.arrayContaining(["web_search_call.action.sources"]),
        max_tool_calls: 1,
        store: false,
      },
      usd: 0.02,
    },
    {
      type: "gemini",
      events: geminiSearch([PAGE, "javascript:alert(1)"]),
      sent: { tools: [{ googleSearch: {} }], contents: [{ parts: [{ text: "otters site:a.org" }] }] },
      usd: 0.038,
    },
    {
      type: "openai_compat",
      events: chat([{ annotations }, { content: "They swim." }], "stop", { prompt_tokens: 10, cost: 0.007 }),
      sent: { tools: [{ type: "openrouter:web_search", parameters: { max_uses: 1, allowed_domains: ["a.org"] } }] },
      usd: 0.007,
    },
  ] as const)("on $type gives its pages, and costs its tokens and its fee", async ({ type, events, sent, usd }) => {
    const server = await mocked(type, stream(events as object[]), { prices, web_search: true });
    const reply = await search(server.model, { allowed_domains: ["a.org"] });
    expect(server.sent()).toMatchObject(sent);
    expect(reply).toMatchObject({ sources: [{ url: PAGE }], usd: expect.closeTo(usd, 6) });
  });

  it("asks Gemini, without the key, where its own addresses lead, and asks no other host", async () => {
    const other = await serve(status(302, "", { location: OWN }));
    const foreign = `${other.origin}/grounding-api-redirect/b`;
    const server = await serve((response, seen) => {
      const own = `${server.origin}/grounding-api-redirect/a`;
      (seen.body ? stream(geminiSearch([own, foreign])) : status(302, "", { location: PAGE }))(response, seen);
    });
    const { sources } = await search(await modelAt(server.origin, "gemini"));
    expect([sources.map(({ url }) => url), other.requests]).toEqual([[PAGE, foreign], []]);
    expect(JSON.stringify(server.requests[1].headers)).not.toContain(KEY);
  });

  it("is had by OpenRouter but no other compatible server, unless the config says otherwise", async () => {
    const compatible = (base_url) => ({ type: "openai_compat", base_url, default_model: "m" });
    const providers = {
      router: compatible("https://openrouter.ai/api/v1"),
      local: compatible("http://127.0.0.1:1/v1"),
      anthropic: { api_key: KEY, web_search: false },
    };
    const chain = await setUp({ providers }).chain({ provider: Object.keys(providers) });
    expect(chain.map((model) => Boolean(model.search))).toEqual([true, false, false]);
  });
});

describe("web_search", () => {
  const use = (name, input, index) => [
    { type: "tool_use", id: `toolu_${index}`, name, input: {} },
    { type: "input_json_delta", partial_json: JSON.stringify(input) },
  ];

  /** An agent on Anthropic's API that makes these calls, one a turn. `answers` are given to its searches. */
  async function searching(
    calls,
    { answers = [stream(claudeSearch())], agent = {}, chain = ["it"], entry: more = {}, ...options }: any = {},
  ) {
    const isSearch = ({ body }) => body.tools?.[0].type === "web_search_20250305";
    const server = await serve((response, seen) => {
      if (isSearch(seen)) return answers.shift()(response, seen);
      const turn = seen.body.messages.filter(({ role }) => role === "assistant").length;
      const [name, input] = calls[turn] ?? [];
      return stream(name ? claude([use(name, input, turn)], "tool_use") : claude([text("done")]))(response, seen);
    });
    const entry = {
      type: "anthropic",
      base_url: server.origin,
      api_key: KEY,
      prices: { input: 0, output: 0 },
      ...more,
    };
    const w = await world({
      agents: { boss: { tools: ["web_search", "web_fetch", "read_file"], provider: chain, ...agent } },
      config: { providers: { it: entry, second: entry, main: {} }, sandbox: !agent.hooks },
      canAsk: false,
      ...options,
    });
    const results = async () =>
      (await w.call("get_transcript", { agent_id: "boss" })).flatMap(({ result }) => result ?? []);
    return { ...w, results, server, searches: () => server.requests.filter(isSearch) };
  }
  const OTTERS = ["web_search", { query: "otters", allowed_domains: [] }];

  it("sends the provider only the query, is charged, and lets web_fetch follow its results but no other address", async () => {
    const w = await searching([OTTERS, ["web_fetch", { url: PAGE }], ["web_fetch", { url: OWN }]]);
    const { usage } = await w.run("boss", "PRIVATE");
    expect(w.server.requests[0].body.tools.map(({ name }) => name)).toContain("web_search");
    expect(JSON.stringify(w.searches().map(({ body }) => body))).not.toMatch(/PRIVATE|allowed_domains/);
    expect((await w.results())[0].text).toContain(`- Otters: ${PAGE}`);
    expect([visits, usage.cost_usd, usage.input_tokens]).toEqual([[PAGE], 0.01, 50]);
  });

  it("is not made once a budget has no room for its fee", async () => {
    const w = await searching([OTTERS, OTTERS], { agent: { budgets: { usd: 0.015 } } });
    const { status, usage } = await w.run("boss");
    expect([status, usage.cost_usd, w.searches().length]).toEqual(["completed", 0.01, 1]);
    expect((await w.results())[1]).toMatchObject({
      is_error: true,
      text: expect.stringContaining("needs room for $0.01"),
    });
  });

  it("is not made if the pages that it may read would pass a budget, and leaves the provider's slot free", async () => {
    const w = await searching([OTTERS], { agent: { budgets: { tokens: 100_000 } }, entry: { max_concurrent: 1 } });
    expect([(await w.run("boss")).status, w.searches()]).toEqual(["completed", []]);
    expect((await w.results())[0].text).toContain("needs room for 128,000 tokens");
  });

  it("waits for room that another search holds, and is in the events that costs are added up from", async () => {
    const answers = [stream(claudeSearch()), stream(claudeSearch())];
    const w = await searching([OTTERS], {
      answers,
      agent: { budgets: { tokens: { limit: 200_000, period: "daily" } } },
    });
    await Promise.all(["a", "b"].map((conversation) => w.run("boss", "Go.", { conversation })));
    expect((await w.results()).map(({ is_error }) => is_error)).toEqual([false, false]);
    const costs = (await w.log("model.completed")).map(({ data }) => data.cost_usd);
    expect(costs.filter(Boolean)).toEqual([0.01, 0.01]);
  });

  it("is charged what was reserved, and made again, if a crash cuts it off", async () => {
    const w = await searching([OTTERS], { answers: [() => {}, stream(claudeSearch())] });
    const started = await w.start("boss");
    await w.until(() => w.searches().length);
    await w.crash();
    const { usage } = await w.result(started);
    expect([usage.cost_usd, w.searches().length]).toEqual([0.02, 2]);
  });

  it("falls back along the chain, and gives no summary and takes no fee if no search was made", async () => {
    const failed = claudeSearch({ type: "web_search_tool_result_error", error_code: "too_many_requests" });
    const answers = [status(400, { error: { message: "Search is off." } }), stream(failed)];
    const w = await searching([OTTERS], { answers, chain: ["it", "second"] });
    expect((await w.run("boss")).usage.cost_usd).toBe(0);
    expect(await w.results()).toMatchObject([
      { is_error: true, text: "The provider made no search (too_many_requests)." },
    ]);
  });

  it("is covered by an approval or a hook that names it", async () => {
    const hooks = { before_tool: [{ tools: ["web_search"], command: "echo NOT-TODAY; false" }] };
    const asking = await searching([OTTERS], { agent: { approve: ["web_search"] } });
    const hooked = await searching([OTTERS], { agent: { hooks } });
    await Promise.all([asking, hooked].map((w) => w.run("boss")));
    expect([asking.searches(), hooked.searches()]).toEqual([[], []]);
    expect([(await asking.results())[0].text, (await hooked.results())[0].text]).toEqual([
      expect.stringContaining("denied"),
      expect.stringContaining("NOT-TODAY"),
    ]);
  });

  it("is not offered to an agent that does not name it, or to a model that has no search", async () => {
    const without = await searching([OTTERS], { agent: { tools: ["sdk_builtin"] } });
    const local = await searching([], { chain: ["main", "it"] });
    await Promise.all([without, local].map((w) => w.run("boss")));
    expect([without.searches(), local.model.requests[0].tools]).toEqual([[], ["read_file", "web_fetch"]]);
  });

  it("gives way to a program's own tool of that name", async () => {
    const own = {
      name: "web_search",
      description: "Ours.",
      input_schema: { type: "object" },
      run: async () => ({ text: "OURS" }),
    };
    const w = await searching([OTTERS], { tools: [own] });
    await w.run("boss");
    expect([(await w.results())[0].text, w.searches()]).toEqual(["OURS", []]);
  });
});
