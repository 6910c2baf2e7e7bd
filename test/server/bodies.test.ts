import { createHmac } from "node:crypto";
import { once } from "node:events";
import { request } from "node:http";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { StoreError } from "../../src/core/errors.ts";
import { script } from "../support/world.ts";
import { served, TOKEN } from "./support.ts";

const SECRET = "open sesame";
const MIB = 2 ** 20;
const HOOK = "POST /hooks/hook";
const signed = (body) => ({
  authorization: undefined,
  "x-hub-signature-256": `sha256=${createHmac("sha256", SECRET).update(body).digest("hex")}`,
});
const GUESS = { "x-hub-signature-256": `sha256=${"0".repeat(64)}` };

async function hooked(options = {}) {
  const agents = { hook: { webhook: { secret: SECRET }, steps: [script("true")] } };
  const w = await served({ agents, host: false, ...options });
  /** Sends the beginning of a body, and no more. */
  w.begin = async (path, headers, declared, sent) => {
    const begun = request(w.url + path, {
      method: "POST",
      agent: false,
      headers: { ...headers, "content-length": declared },
    });
    onTestFinished(() => void begun.destroy());
    const status = once(begun, "response").then(
      ([response]) => response.statusCode,
      () => "closed",
    );
    await new Promise((written) => begun.on("error", () => {}).write(Buffer.alloc(sent, " "), written));
    return { status, request: begun };
  };
  /** By the time that these are answered, the server has read what was sent before. */
  w.settle = async () => {
    for (let n = 0; n < 5; n++) await w.http("GET /api/status");
  };
  return w;
}

describe("a request's body", () => {
  it.each([
    ["nothing", {}, 2 ** 30],
    ["a wrong token", { authorization: "Bearer guess" }, MIB],
    ["a signature that is none", { "x-hub-signature-256": "guess" }, MIB],
  ])("is not waited for when its sender shows %s", async (_, headers, declared) => {
    const w = await hooked();
    expect(await (await w.begin("/hooks/hook", headers, declared, 1)).status).toBe(401);
  });

  it("that is slow and large keeps out neither smaller ones nor those with a token", async () => {
    const w = await hooked();
    for (let n = 0; n < 70; n++) await w.begin("/hooks/hook", GUESS, 25 * MIB, 70_000);
    const [small, medium, large] = [10, MIB, 2 * MIB].map((size) => "x".repeat(size));
    expect((await w.http(HOOK, small, signed(small))).status).toBe(202);
    expect((await w.http(HOOK, medium, signed(medium))).status).toBe(202);
    expect((await w.http(HOOK, large, { authorization: `Bearer ${SECRET}` })).status).toBe(202);
  });

  it.each(["/hooks/hook", "/api/agents/hook/messages", "/api/mcp"])(
    "that is large waits for one to %s, until that is too slow",
    async (path) => {
      const w = await hooked();
      vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
      onTestFinished(() => void vi.useRealTimers());
      const authorization = `Bearer ${path.startsWith("/api") ? TOKEN : SECRET}`;
      await w.http("POST /api/mcp", {});
      const slow = await w.begin(path, { authorization }, 2 * MIB, 70_000);
      await w.settle();
      // Alone, it may take its time.
      vi.advanceTimersByTime(20_000);
      let isAnswered = false;
      const next = w
        .http(HOOK, "x".repeat(MIB + 1), { authorization: `Bearer ${SECRET}` })
        .finally(() => (isAnswered = true));
      for (let n = 0; n < 5; n++) await w.settle();
      expect(isAnswered).toBe(false);
      vi.advanceTimersByTime(5000);
      expect([await slow.status, (await next).status]).toEqual([503, 202]);
    },
  );

  it("gives up its place when its sender leaves, whether it was read or waiting", async () => {
    const w = await hooked();
    const senders = [];
    for (const _ of [1, 2]) senders.push(await w.begin("/hooks/hook", GUESS, 2 * MIB, 70_000));
    await w.settle();
    for (const { request } of senders.reverse()) request.destroy();
    const body = "x".repeat(2 * MIB);
    const answers = await Promise.all([1, 2, 3].map(() => w.http(HOOK, body, signed(body))));
    expect(answers.map(({ status }) => status)).toEqual([202, 202, 202]);
  });

  it("gives way to a new one when it is the oldest of too many that are unfinished", async () => {
    const w = await hooked();
    const oldest = await w.begin("/hooks/hook", GUESS, 100, 1);
    await w.settle();
    for (let n = 0; n < 1024; n++) await w.begin("/hooks/hook", GUESS, 100, 1);
    expect(await oldest.status).toBe(503);
    expect((await w.http(HOOK, "new", signed("new"))).status).toBe(202);
  });

  it("is refused for having too many values, which text inside strings is not", async () => {
    const w = await hooked();
    const post = async (body, type = "application/json") =>
      (await w.http(HOOK, body, { ...signed(body), "content-type": type })).status;
    const many = JSON.stringify(["\\", ...Array(250_000).fill(0)]);
    expect(await post(many)).toBe(413);
    expect((await w.http("POST /api/mcp", many)).status).toBe(413);
    expect(await post("a=1&".repeat(250_001), "application/x-www-form-urlencoded")).toBe(413);
    expect(await post(JSON.stringify([many]))).toBe(202);
  });
});

describe("/healthz", () => {
  it("fails while the store cannot be written, tells only the host why, and recovers", async () => {
    let fault = new StoreError("PRIVATE");
    const checkHealth = vi.fn(async () => fault && Promise.reject(fault));
    const w = await served({ server: { checkHealth } });
    const answers = await Promise.all([1, 2].map(() => w.http("GET /healthz")));
    expect(answers).toMatchObject([1, 2].map(() => ({ status: 503, body: { status: "unavailable" } })));
    fault = undefined;
    await vi.waitUntil(async () => (await w.http("GET /healthz")).status === 200, { timeout: 20_000 });
    expect(w.faults.splice(0)).toMatchObject([{ message: expect.stringContaining("PRIVATE") }]);
  });
});
