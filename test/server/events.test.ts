import { setImmediate as nextTick } from "node:timers/promises";
import { expect, it, onTestFinished, vi } from "vitest";
import { AtnError } from "../../src/core/errors.ts";
import { script, thinker } from "../support/world.ts";
import { served } from "./support.ts";

const job = { steps: [script("echo done")] };

/** Reads frames up to the first that has `last` in it, or to the end. */
async function framesOf(response, last = "execution.completed") {
  let text = "";
  for await (const chunk of response.setEncoding("utf8")) {
    text += chunk;
    if (text.slice(0, text.lastIndexOf("\n\n") + 1).includes(last)) break;
  }
  const frames = text.split("\n\n");
  return frames.slice(0, frames.findIndex((frame) => frame.includes(last)) + 1);
}
const eventsIn = (frames) =>
  frames.flatMap((frame) => /^data: (.*)$/m.exec(frame)?.slice(1) ?? []).map((json) => JSON.parse(json));

/** A server whose events come from `generate`. */
const fed = (generate) => served({ server: (w) => ({ client: { call: w.atn.call, events: generate } }) });

it("answers before anything has happened, and gives an id to stored events only", async () => {
  const w = await served({ agents: { boss: thinker("boss") }, roles: { boss: "Two\n\nlines." } });
  const { last_event_id } = await w.call("get_status");
  const response = await w.respond("GET /api/events");
  expect(response.headers).toMatchObject({ "content-type": "text/event-stream", "cache-control": "no-store" });
  await w.run("boss");

  const frames = (await framesOf(response)).filter((frame) => !frame.startsWith(":"));
  const events = eventsIn(frames);
  expect(frames.map((frame) => /^id: (\d+)$/m.exec(frame)?.[1])).toEqual(events.map(({ id }) => id?.toString()));
  expect(events.filter(({ id }) => id === null).map(({ type }) => type)).toContain("model.delta");
  const stored = events.filter(({ id }) => id !== null);
  expect(stored).toEqual(await w.call("list_events", { after: last_event_id, limit: stored.length }));
});

it("resumes after Last-Event-ID, which wins over the query that a client reconnects with", async () => {
  const w = await served({ agents: { job } });
  await w.run("job");
  const firstId = async (...given) => eventsIn(await framesOf(await w.respond(...given)))[0].id;
  expect(await firstId("GET /api/events?after=0")).toBe(1);
  expect(await firstId("GET /api/events?after=0", undefined, { "last-event-id": "2" })).toBe(3);
});

it("says that a cursor has expired, is from the future, or is no cursor", async () => {
  const w = await served({ agents: { job } });
  await w.run("job");
  await vi.waitUntil(async () => (await w.call("prune", { older_than: "1ms" })).events);
  for (const after of [0, 999]) {
    const { status, body } = await w.http(`GET /api/events?after=${after}`);
    expect([status, body.error.message]).toEqual([410, expect.stringContaining(`cursor ${after} has expired`)]);
  }
  expect((await w.http("GET /api/events", undefined, { "last-event-id": "soon" })).status).toBe(400);
});

it("filters by agent, execution, type and storage", async () => {
  const w = await served({ agents: { job, boss: thinker("boss") }, roles: { boss: "Yes." } });
  const queries = [
    "agent_id=boss&type=execution",
    "execution_id=job@2&type=step.started,execution.completed",
    "type=model&live=false",
  ];
  const responses = await Promise.all(queries.map((query) => w.respond(`GET /api/events?${query}`)));
  for (const agent of ["job", "job", "boss"]) await w.run(agent);
  const seen = async (index, last?) =>
    eventsIn(await framesOf(responses[index], last)).map((e) => `${e.execution_id} ${e.type}`);
  expect(await seen(0)).toEqual(["boss@1 execution.started", "boss@1 execution.completed"]);
  expect(await seen(1)).toEqual(["job@2 step.started", "job@2 execution.completed"]);
  expect(await seen(2, "model.completed")).toEqual(["boss@1 model.completed"]);
});

it("takes no more events than a stalled reader's socket holds, and lets go when the reader leaves", async () => {
  let taken = 0;
  const ended = Promise.withResolvers<void>();
  const w = await fed(async function* () {
    try {
      while (taken < 2000) yield { id: ++taken, type: "message.posted", data: "x".repeat(100_000) };
    } finally {
      ended.resolve();
    }
  });
  const response = await w.respond("GET /api/events");
  for (let before = -1; before !== taken; await nextTick()) {
    before = taken;
    await w.http("GET /api/status");
  }
  response.destroy();
  await ended.promise;
  expect(taken).toBeLessThan(500);
});

it("keeps a quiet stream alive with comments", async () => {
  const w = await served();
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => void vi.useRealTimers());
  const response = await w.respond("GET /api/events");
  vi.advanceTimersByTime(3000);
  expect(await framesOf(response, "alive")).toEqual([": open", ": alive"]);
});

it("ends with an error frame when the cursor expires under a slow reader", async () => {
  const w = await fed(async function* () {
    yield { id: 1, type: "agent.created" };
    throw new AtnError("missing", "Expired.");
  });
  const { body } = await w.http("GET /api/events");
  expect(body.split("\n\n").at(-2)).toBe('event: error\ndata: {"error":{"code":"missing","message":"Expired."}}');
});
