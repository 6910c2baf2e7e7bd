import { createHmac } from "node:crypto";
import { expect, it } from "vitest";
import { answerTo, keysOf, pageKeyOf } from "../../src/core/sign-in.ts";
import { served, TOKEN } from "./support.ts";

const hmac = (key, text) => createHmac("sha256", key).update(text).digest("hex");
const [KEY, CHALLENGE] = [pageKeyOf(hmac, TOKEN), "0123456789abcdef"];

async function signIn(w) {
  const { body } = await w.http(`GET /sign-in?challenge=${CHALLENGE}`, undefined, { authorization: undefined });
  expect(body.answer).toBe(answerTo(hmac, KEY, CHALLENGE, body));
  return keysOf(hmac, KEY, body.salt);
}

async function use(w, { pass }) {
  const { status, headers } = await w.http("GET /api/status", undefined, { authorization: `Bearer ${pass}` });
  return [status, headers["atn-proof"]];
}

/** A server that is told of these nodes, in place of its store's. */
function nodeAmong(nodes) {
  const callOf = (w) => async (name, input) => (name === "list_nodes" ? { nodes } : w.call(name, input));
  return served({ server: (w) => ({ client: { ...w.atn, call: callOf(w) } }) });
}

it("takes a page's pass only at the host that it signed in to, though another has the same token", async () => {
  const [first, next] = [await nodeAmong(null), await nodeAmong(null)];
  const keys = await signIn(first);
  expect([await use(first, keys), await use(next, keys)]).toEqual([
    [200, keys.proof],
    [401, undefined],
  ]);
});

it("takes it at every node of a cluster that has the token, until a node stops", async () => {
  const nodes = ["a", "b"].map((name) => ({ name, pid: 1, started_at: "2026-01-01T00:00:00Z" }));
  const [a, b] = [await nodeAmong(nodes), await nodeAmong(nodes)];
  const keys = await signIn(a);
  expect(await use(b, keys)).toEqual([200, keys.proof]);
  nodes.shift();
  expect(await use(b, keys)).toEqual([401, undefined]);
});
