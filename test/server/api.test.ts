import { Validator } from "@cfworker/json-schema";
import { describe, expect, it } from "vitest";
import { callTable } from "../../src/server/table.ts";
import { range, script, thinker } from "../support/world.ts";
import { served } from "./support.ts";

const job = { steps: [script("echo done")] };
const quiet = { content: "A note.", priority: "low" };

describe("routes", () => {
  it("leads each route of the table to its own call", async () => {
    const w = await served({ server: { client: { call: async (name) => ({ name }) } } });
    for (const { name, method, path } of callTable.values()) {
      expect((await w.http(`${method} /api${path.replace(/:\w+/g, "7")}`)).body).toEqual({ name });
      expect((await w.http(`POST /api/calls/${name}`)).body).toEqual({ name });
    }
  });

  it("starts a run and collects its result", async () => {
    const w = await served({ agents: { boss: thinker("boss") }, roles: { boss: ({ heard }) => `Heard ${heard}` } });
    const started = await w.http("POST /api/agents/boss/runs", { message: "Grüße" });
    expect(started).toMatchObject({ status: 202, body: { execution_id: "boss@1" } });
    for (const id of ["boss@1", "boss%401"]) {
      const { status, body } = await w.http(`POST /api/executions/${id}/result`);
      expect([status, body.status, body.output.text]).toEqual([200, "completed", expect.stringContaining("Grüße")]);
    }
  });

  it("creates, changes and removes an agent", async () => {
    const w = await served();
    await w.http("POST /api/agents", { id: "job", protected: true, ...job });
    await w.http("PATCH /api/agents/job", { description: "Changed." });
    expect((await w.http("GET /api/agents")).body).toEqual(await w.call("list_agents"));
    expect((await w.http("GET /api/agents/job")).body.description).toBe("Changed.");
    expect((await w.http("DELETE /api/agents/job?force=false")).status).toBe(409);
    expect((await w.http("DELETE /api/agents/job?force")).body).toEqual({ agent_id: "job", removed: 1 });
  });

  it("reads numbers from the path and the query, and leaves an id of digits as text", async () => {
    const w = await served({ agents: { 17: job } });
    expect((await w.http("GET /api/agents/17/history?limit=5")).body).toEqual([]);
    expect((await w.http("POST /api/approvals/3/deny")).body.error.message).toContain("There is no approval 3");
  });

  it("acts on the agent in the path, whatever the body and the query say", async () => {
    const w = await served({ agents: { one: job, two: job } });
    await w.http("POST /api/agents/one/kill?agent_id=two", { agent_id: "two" });
    expect(await w.statuses()).toEqual({ one: "stopped", two: "active" });
  });

  it("stores one message for each Idempotency-Key", async () => {
    const w = await served({ agents: { job } });
    const send = (key) => w.http("POST /api/agents/job/messages", quiet, { "idempotency-key": key });
    const [first, again] = await Promise.all([send("a"), send("a"), send("b")]);
    expect([again.status, again.body]).toEqual([202, first.body]);
    expect((await w.call("get_agent", { agent_id: "job" })).unread).toBe(2);
  });
});

describe("paging", () => {
  async function pagesFrom(w, path) {
    const { body, headers } = await w.http(`GET ${path}`);
    const next = /^<(.+)>; rel="next"$/.exec(headers.link)?.[1];
    return [body.map(({ id }) => id), ...(next ? await pagesFrom(w, next) : [])];
  }

  it("links each full page to the next, in every direction", async () => {
    const w = await served({ agents: { a: thinker("a"), b: job, c: job }, roles: { a: "Yes." } });
    for (const _ of range(3)) await w.run("a");
    expect(await pagesFrom(w, "/api/agents?limit=2")).toEqual([["a", "b"], ["c"]]);
    expect(await pagesFrom(w, "/api/outline?limit=2")).toEqual([["a", "b"], ["c"]]);
    expect(await pagesFrom(w, "/api/agents/a/history?limit=2")).toEqual([["a@3", "a@2"], ["a@1"]]);
    expect((await pagesFrom(w, "/api/log?after=0&limit=7")).flat()).toEqual((await w.log()).map(({ id }) => id));

    const entries = (await w.call("get_transcript", { agent_id: "a" })).map(({ id }) => id);
    expect(entries.length).toBeGreaterThan(4);
    expect((await pagesFrom(w, "/api/agents/a/transcript?limit=2")).reverse().flat()).toEqual(entries);
    expect((await pagesFrom(w, "/api/agents/a/transcript?limit=2&after=0")).flat()).toEqual(entries);
  });
});

describe("errors", () => {
  const MESSAGES = "POST /api/agents/job/messages";
  it.each([
    ["an unknown agent", "GET /api/agents/nobody", undefined, 404, "missing", /nobody/],
    ["an unknown route", "PUT /api/agents", undefined, 404, "missing", /no PUT route/],
    ["an unknown call", "POST /api/calls/constructor", undefined, 404, "missing", /no such operation/],
    ["a bad number", "GET /api/agents?limit=many", undefined, 400, "invalid", /^limit: /],
    ["an unknown parameter", "GET /api/agents?limt=1", undefined, 400, "invalid", /limt/],
    ["a bad escape", "GET /api/agents/%E0%A4%A", undefined, 400, "invalid", /^agent_id: /],
    ["a missing field", MESSAGES, {}, 400, "invalid", /^content: /],
    ["an empty message", MESSAGES, { content: " " }, 400, "invalid", /is empty/],
    ["broken JSON", MESSAGES, '{"content": ', 400, "invalid", /not JSON/],
    ["an array", MESSAGES, [], 400, "invalid", /JSON object/],
    ["deep JSON", MESSAGES, `{"data":${"[".repeat(1e5)}${"]".repeat(1e5)}}`, 413, "too_large", /100 levels/],
  ])("names the cause of %s", async (_, route, body, status, code, message) => {
    const w = await served({ agents: { job } });
    expect(await w.http(route, body)).toMatchObject({
      status,
      body: { error: { code, message: expect.stringMatching(message) } },
    });
  });

  it("refuses a body past the limit without waiting for it, or as soon as it has grown that far", async () => {
    const w = await served({ agents: { job } });
    for (const route of [MESSAGES, "POST /hooks/job", "POST /api/mcp"]) {
      expect((await w.http(route, "{", { "content-type": "application/json", "content-length": 2 ** 30 })).status).toBe(
        413,
      );
    }
    expect((await w.http(MESSAGES, " ".repeat(25 * 2 ** 20 + 1), { "transfer-encoding": "chunked" })).status).toBe(413);
  });

  it("takes JSON with a byte order mark", async () => {
    const w = await served({ agents: { job } });
    expect((await w.http(MESSAGES, `\uFEFF${JSON.stringify(quiet)}\r\n`)).status).toBe(202);
  });

  it("tells the host, and not the caller, the cause of its own failure", async () => {
    const w = await served({ server: { client: { call: () => Promise.reject(new TypeError("PRIVATE")) } } });
    const { status, body } = await w.http("GET /api/status");
    expect([status, body.error.code, body.error.message.includes("PRIVATE")]).toEqual([500, "internal", false]);
    expect(w.faults.splice(0)).toMatchObject([{ message: "GET /api/status failed: PRIVATE" }]);
  });
});

describe("OpenAPI", () => {
  it("describes every route, with each field of its input in one place", async () => {
    const { body: api } = await (await served()).http("GET /api/openapi.json");
    for (const { name, method, path } of callTable.values()) {
      const { operationId, parameters } = api.paths[`/api${path.replace(/:(\w+)/g, "{$1}")}`][method.toLowerCase()];
      const inPath = parameters.filter((each) => each.in === "path").map((each) => `:${each.name}`);
      expect([operationId, inPath]).toEqual([name, path.match(/:\w+/g) ?? []]);
    }
    const targets = [...JSON.stringify(api).matchAll(/"\$ref":"#\/([^"]*)"/g)].map(([, path]) => path);
    expect(targets.filter((path) => !path.split("/").reduce((node, key) => node?.[key], api))).toEqual([]);

    const { requestBody, responses } = api.paths["/api/agents/{agent_id}/messages"].post;
    const validator = new Validator(requestBody.content["application/json"].schema, "2020-12");
    const bodies = [quiet, {}, { ...quiet, priority: "soon" }];
    expect(bodies.map((body) => validator.validate(body).valid)).toEqual([true, false, false]);
    expect(Object.keys(responses)).toEqual(["202", "400", "401", "403", "404", "409", "413", "500", "503"]);
  });
});
