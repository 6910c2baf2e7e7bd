import { hash } from "node:crypto";
import { Validator } from "@cfworker/json-schema";
import { expect, it } from "vitest";
import { describeApi } from "../../src/server/openapi.ts";
import { callTable } from "../../src/server/table.ts";
import { child, delegator, inOrder, script, thinker, tool, use } from "../support/world.ts";
import { served } from "./support.ts";

/** The document allows for later fields. Here none is allowed, so a field that its type leaves out is caught. */
const api = JSON.parse(JSON.stringify(describeApi()), (key, node) =>
  node?.type === "object" && node.properties && key !== "properties" ? { additionalProperties: false, ...node } : node,
);
const routes = Object.values<any>(api.paths).flatMap((methods) => Object.values<any>(methods));
const routeOf = (name) => routes.find(({ operationId }) => operationId === name);

function faultsIn(name, { status, body }) {
  const given = routeOf(name).responses[status];
  if (!given) return [`status ${status} is not described`];
  const { content } = given.$ref ? api.components.responses[given.$ref.split("/").at(-1)] : given;
  const schema = { ...content["application/json"].schema, components: { $defs: api.components.schemas } };
  const linked = JSON.parse(JSON.stringify(schema).replaceAll("#/components/schemas/", "#/components/$$defs/"));
  const { errors } = new Validator(linked, "2020-12").validate(body);
  return errors.map(({ instanceLocation, error }) => `${instanceLocation}: ${error}`);
}

it("gives every operation's result a schema that says something", () => {
  const vague = [...callTable.keys()].filter(
    (name) => faultsIn(name, { status: Object.keys(routeOf(name).responses)[0], body: "text" }).length === 0,
  );
  expect(vague).toEqual([]);
});

it("describes each error as it is sent", async () => {
  const w = await served({ agents: { job: { steps: [script("true")], protected: true } } });
  const answers = [
    await w.http("DELETE /api/agents/job?force=maybe"),
    await w.http("DELETE /api/agents/job", undefined, { authorization: undefined }),
    await w.http("DELETE /api/agents/job", undefined, { origin: "https://example.com" }),
    await w.http("DELETE /api/agents/nobody"),
    await w.http("DELETE /api/agents/job"),
    await w.http("DELETE /api/agents/job", undefined, { "content-length": "99999999" }),
  ];
  expect(answers.map(({ status }) => status)).toEqual([400, 401, 403, 404, 409, 413]);
  expect(answers.flatMap((answer) => faultsIn("remove_agent", answer))).toEqual([]);
});

it("answers with results that fit their schemas, and have no other field", async () => {
  const write = tool("write_file", { path: "a.txt", content: "A" });
  const w = await served({
    agents: {
      boss: thinker("boss", { tools: ["sdk_builtin", "atn_full"], budgets: { usd: { limit: 5, period: "daily" } } }),
      careful: thinker("careful", { approve: ["write_file"], concurrency: 3 }),
      asker: thinker("asker"),
      job: { steps: [script("echo done")], schedule: "1h", expose_as_tool: true, webhook: { secret: "a-secret" } },
      broken: "aprove: [bash]",
    },
    roles: {
      boss: delegator([child("helper"), write, tool("read_file", { path: "a.txt" })], ["helped"]),
      helper: inOrder(use(tool("post_message", { target: "user", content: "Hello." })), "helped"),
      careful: inOrder(use(write), "done"),
      asker: inOrder(use(tool("ask_owner", { question: "Which?", options: ["A", "B"] })), "done"),
    },
    config: { channels: { phone: { type: "telegram", token: "${UNSET}" } } },
  });
  const cwd = w.dir;
  const faults = [];
  async function call(name, input = {}) {
    const answer = await w.http(`POST /api/calls/${name}`, input);
    expect(answer.status, `${name}: ${answer.body.error?.message}`).toBeLessThan(300);
    faults.push(...faultsIn(name, answer).map((fault) => `${name} ${fault}`));
    return answer.body;
  }
  /** Makes every call that only reads, with those of these fields that it takes. */
  async function readAll(fields) {
    const usual = { cwd, query: "part", hash: hash("sha256", "A note.", "base64url") };
    for (const { name } of [...callTable.values()].filter(({ method }) => method === "GET")) {
      const takes = (field) => routeOf(name).parameters.some((each) => each.name === field);
      await call(name, Object.fromEntries(Object.entries({ ...usual, ...fields }).filter(([f]) => takes(f))));
    }
  }

  const boss = { agent_id: "boss" };
  const attachments = [{ name: "note.txt", data: btoa("A note.") }];
  const { execution_id, conversation } = await call("start_run", { ...boss, message: "Do a part.", cwd, attachments });
  await call("get_result", { execution_id });
  await call("await_agent", boss);
  const note = await call("remember", { text: "A part of the plan." });
  await call("send_message", { ...boss, content: "Later.", after: "1h" });
  await call("post_message", { target: "boss", content: "For your information." });
  await call("trigger_run", { agent_id: "job" });
  await call("await_agent", { agent_id: "job" });
  for (const agent_id of ["careful", "careful", "asker"]) await call("start_run", { agent_id, message: "Go." });
  await w.until(async () => (await w.call("list_approvals")).length === 3);
  w.write(".claude/commands/greet.md", "Greet $ARGUMENTS.");
  w.write(".mcp.json", { mcpServers: { off: { command: "true", disabled: true } } });
  await readAll({ ...boss, execution_id });
  for (const name of ["get_agent", "get_history", "get_transcript", "get_feed", "get_output"])
    await call(name, { agent_id: "job" });

  const approvals = await call("list_approvals");
  const [first, second] = approvals.filter(({ agent }) => agent === "careful");
  await call("approve", { approval_id: first.id });
  await call("deny", { approval_id: second.id, reason: "No." });
  await call("answer_question", { approval_id: approvals.find(({ agent }) => agent === "asker").id, text: "A" });
  await call("undo_run", { cwd });
  await call("redo_run", { cwd });
  await call("expand_command", { cwd, name: "greet" });
  const [{ folder, digest }] = await call("get_trust", { cwd });
  await call("trust_project", { folder, digest });
  await call("distrust_project", { cwd });
  await call("cancel_reminder", { reminder_id: (await call("list_reminders"))[0].id });
  await call("import_memories", { memories: await call("list_memories") });
  await call("forget", { id: note.id });
  await call("record_spend", { rows: await call("list_spend") });
  await call("pair_channel", { name: "phone" });
  await call("get_result", { execution_id: (await call("compact_conversation", { ...boss, cwd })).execution_id });
  await call("remove_conversation", await call("fork_conversation", { conversation }));
  await call("rename_conversation", { ...(await call("create_conversation", boss)), title: "Plans" });
  await call("reset_conversation", { ...boss, cwd });
  await call("await_agent", { agent_id: (await call("run_workflow", { source: "log('Hi'); return [1];" })).agent_id });
  await call("create_agent", { id: "made", colour: "blue" });
  await call("update_agent", { agent_id: "made", name: "Made" });
  for (const verb of ["deactivate", "activate", "interrupt", "kill", "remove"])
    await call(`${verb}_agent`, { agent_id: "made" });
  await call("check_definition", { definition: { tools: ["no_such_tool"] } });
  await call("forget_folder", { path: cwd });
  await call("get_transcript", boss);
  await call("list_events", { after: 0, limit: 1000 });
  for (const name of ["reload", "clear_inbox", "prune"]) await call(name);

  const delivery = await w.http("POST /hooks/job", {}, { authorization: "Bearer a-secret" });
  faults.push(...faultsIn("deliver_webhook", delivery), ...faultsIn("get_health", await w.http("GET /healthz")));
  expect(faults).toEqual([]);
});
