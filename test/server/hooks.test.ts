import { createHmac } from "node:crypto";
import { expect, it } from "vitest";
import * as messages from "../../src/store/messages.ts";
import { script } from "../support/world.ts";
import { served } from "./support.ts";

const SECRET = "open sesame";
const FORM = "application/x-www-form-urlencoded";
const signed = (body, secret = SECRET) => ({
  authorization: undefined,
  "x-hub-signature-256": `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`,
});

async function hooked() {
  const steps = [script('cat "$ATN_INBOX"')];
  const w = await served({
    agents: {
      hook: { webhook: { secret: "${HOOK}" }, steps },
      unset: { webhook: { secret: "${UNSET}" }, steps },
      plain: { steps },
    },
    env: { HOOK: SECRET },
  });
  w.received = async (agent = "hook") => {
    await w.idle();
    return (await w.history(agent)).reverse().map(({ output }) => JSON.parse(output.stdout)[0].data);
  };
  return w;
}

it("takes GitHub's signature or the secret as a bearer token, through a tunnel too", async () => {
  const w = await hooked();
  const body = '{ "title": "Grüße" }';
  const json = { "content-type": "application/json", host: "tunnel.example" };
  const first = await w.http("POST /hooks/hook", body, { ...json, ...signed(body), "x-github-event": "issues" });
  expect(first).toMatchObject({ status: 202, body: { execution_id: "hook@1" } });
  await w.http("POST /hooks/hook", "[1]", { ...json, authorization: `Bearer ${SECRET}` });
  expect(await w.received()).toEqual([
    { event: "issues", body: { title: "Grüße" } },
    { event: null, body: [1] },
  ]);
});

it("gives one answer to every request that does not know a secret, before it parses any", async () => {
  const w = await hooked();
  const tries = [
    ["hook", signed("{", "guess")],
    ["hook", signed("another body")],
    ["hook", { authorization: undefined }],
    ["hook", {}],
    ["nobody", signed("{")],
    ["plain", signed("{", "")],
    ["plain", { authorization: undefined }],
    ["unset", signed("{", "${UNSET}")],
    ["unset", signed("{", "")],
  ];
  const answers = new Set();
  for (const [id, headers] of tries) {
    const { status, body } = await w.http(`POST /hooks/${id}`, "{", {
      "content-type": "application/json",
      ...(headers as object),
    });
    answers.add(`${status} ${JSON.stringify(body)}`);
  }
  expect([...answers]).toEqual([expect.stringMatching(/^401 /)]);
  expect(await w.log("message")).toEqual([]);
});

it.each([10, 300_000])("stores a body of %i characters with its secrets masked", async (length) => {
  const w = await hooked();
  const body = `${"x".repeat(length)} token=${SECRET}`;
  await w.http("POST /hooks/hook", body, signed(body));
  await w.idle();
  const { data } = await w.backend.database.read(async (sql) => messages.whole(sql, await messages.find(sql, 1)));
  expect(data.body.slice(length)).toMatch(/^ token=\[secret:\w+\]$/);
});

it("drops a repeated delivery, but not one whose first try was refused", async () => {
  const w = await hooked();
  const post = (body, id, secret?) =>
    w.http("POST /hooks/hook", body, { ...signed(body, secret), "x-github-delivery": id });
  await post("forged", "one", "guess");
  const first = await post("first", "one");
  expect(await post("repeated", "one")).toMatchObject({ status: 202, body: first.body });
  await post("second", "two");
  expect((await w.received()).map(({ body }) => body)).toEqual(["first", "second"]);
});

it.each([
  ["GitHub's form", FORM, `payload=${encodeURIComponent('{"a": "b c"}')}`, { a: "b c" }],
  ["another form", FORM, "text=a+b&user=c%40d", { text: "a b", user: "c@d" }],
  ["JSON from curl -d", FORM, '{"url": "a=b&c"}', { url: "a=b&c" }],
  ["words from curl -d", FORM, "The disk is 100% full", "The disk is 100% full"],
  ["a kind of JSON", "Application/CloudEvents+JSON; charset=utf-8", '\uFEFF{"a": 1}', { a: 1 }],
  ["text", "text/plain", '{"a": 1}', '{"a": 1}'],
  ["nothing", "application/json", "", null],
])("reads %s", async (_, type, body, data) => {
  const w = await hooked();
  await w.http("POST /hooks/hook", body, { ...signed(body), "content-type": type });
  expect(await w.received()).toEqual([{ event: null, body: data }]);
});

it("tells a sender that knows the secret what is wrong with its body", async () => {
  const w = await hooked();
  const post = (body) => w.http("POST /hooks/hook", body, { ...signed(body), "content-type": "application/json" });
  expect((await post("{")).status).toBe(400);
  expect((await post(JSON.stringify("x".repeat(24 * 2 ** 20)))).status).toBe(202);
  expect((await w.http("POST /hooks/hook", "{", { "content-length": 26 * 2 ** 20 })).status).toBe(413);
});
