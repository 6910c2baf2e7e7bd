import { execFile } from "node:child_process";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, it, onTestFinished } from "vitest";
import { z } from "zod";
import { createAtn, defineTool } from "../src/index.ts";
import { scriptedModel } from "../src/testing/index.ts";
import { NO_OLLAMA } from "./support/no-ollama.ts";
import { gate, never, put, tempFolder, tool, use } from "./support/world.ts";

async function shop(options: any = {}, run?) {
  const refunded = [];
  const refund = defineTool({
    name: "refund",
    description: "Refund an order.",
    input: z.object({ order: z.string() }),
    run: run ?? (({ order }, { agentId }) => refunded.push(order) && { order, by: agentId }),
  });
  const model = scriptedModel(({ turn, results }) => (turn ? results[0] : use(tool("refund", { order: "17" }))));
  const agents = [{ id: "support", tools: ["refund"], approve: options.approve }];
  const atn = await createAtn({
    env: NO_OLLAMA,
    agents,
    tools: [refund],
    providers: { model },
    onNotice() {},
    ...options,
  });
  onTestFinished(atn.close);
  return { atn, refunded, model };
}

describe("the library", () => {
  it("runs an agent with a tool of the program's own", async () => {
    const { atn } = await shop();
    expect(await atn.run("support", "Order 17 arrived broken.")).toMatchObject({
      status: "completed",
      output: { text: '{"order":"17","by":"support"}' },
      usage: { cost_usd: 0 },
    });
    expect(await atn.listAgents()).toMatchObject([{ id: "support", status: "active" }]);
  });

  it.each([
    ["approves with true", () => true, /"order"/],
    ["denies with a reason", () => "Too old.", /Too old/],
    ["denies if it throws", () => Promise.reject(new Error("Broken")), /Broken/],
    ["that is missing denies, rather than hangs", undefined, /Nobody can be asked/],
  ])("onApproval %s", async (_, onApproval, result) => {
    const { atn } = await shop({ approve: ["refund"], onApproval });
    expect((await atn.run("support", "Go.")).output.text).toMatch(result);
  });

  it("lets a reader of events answer a request for approval, and ends the stream on close", async () => {
    const { atn, refunded } = await shop({ approve: ["refund"] });
    const reading = (async () => {
      for await (const { type, data } of atn.events()) {
        if (type === "approval.requested") await atn.approve({ approval_id: data.approval_id as number });
      }
    })();
    await atn.run("support", "Go.");
    await atn.close();
    await reading;
    expect(refunded).toEqual(["17"]);
  });

  it("interrupts a run on its signal, even in a tool that ignores it", async () => {
    const controller = new AbortController();
    const { atn } = await shop({}, () => controller.abort() ?? never());
    expect((await atn.run("support", "Go.", controller)).status).toBe("killed");
  });

  it("goes on in the same home after a stop, and does not repeat a tool that was cut off", async () => {
    const [home, began] = [tempFolder(), gate()];
    const first = await shop({ home }, () => began.open() ?? never());
    const started = await first.atn.startRun({ agent_id: "support", message: "Go." });
    await began;
    await expect(shop({ home })).rejects.toThrow(/already hosts/);
    await first.atn.close();
    const { atn, refunded } = await shop({ home });
    expect([(await atn.getResult(started)).output.text, refunded]).toEqual([
      expect.stringMatching(/outcome is unknown/),
      [],
    ]);
  });

  it("keeps the database from other users, in a home that it did not make", async () => {
    const home = tempFolder();
    await shop({ home });
    expect(["atn.db", "atn.db-wal"].map((name) => statSync(join(home, name)).mode & 0o077)).toEqual([0, 0]);
  });

  it("switches off an agent that the program no longer supplies, and on again when it is back", async () => {
    const home = tempFolder();
    const statuses = async (...ids) => {
      await using atn = await createAtn({ home, env: NO_OLLAMA, agents: ids.map((id) => ({ id, schedule: "1h" })) });
      return (await atn.listAgents()).map(({ status }) => status).join();
    };
    const seen = [await statuses("a", "b"), await statuses(), await statuses("a"), await statuses("a", "b")];
    expect(seen).toEqual(["active,active", "active,active", "active,registered", "active,active"]);
  });

  it("joins its options to the home's config and agent files", async () => {
    const home = tempFolder();
    put(join(home, "config.yaml"), {
      providers: { canned: { type: "scripted", file: "replies.yaml" } },
      limits: { depth: 1 },
    });
    put(join(home, "replies.yaml"), ["From the file."]);
    put(join(home, "agents", "filed.yaml"), { provider: "canned" });
    const { atn } = await shop({ home });
    expect((await atn.run("filed", "Go.")).output.text).toBe("From the file.");
    await expect(atn.createAgent({ id: "deep", parent_id: "support" })).rejects.toThrow(/limits\.depth/);
  });

  it.each([
    [{ agents: [{ id: "a", aprove: ["bash"] }] }, /"a".*Did you mean "approve"/],
    [{ agents: [{ id: "a", tools: ["refnud"] }] }, /no tool or connector "refnud"/],
    [{ agents: [{ id: "a", provider: "nope" }] }, /no provider "nope"/],
    [{ agents: [{ id: "a" }, { id: "a" }] }, /"a" is taken/],
    [{ agents: [{}] }, /needs an id/],
    [{ tools: [{ name: "bash", input: z.object({}) }] }, /"bash" is taken/],
    [{ tools: [{ name: "shout", input: z.string() }] }, /object schema/],
    [{ providers: scriptedModel(["Hello."]) }, /a name/],
  ])("names the mistake in options that cannot work (%#)", async (options: any, cause) => {
    await expect(createAtn({ env: {}, ...options })).rejects.toThrow(cause);
  });

  it("leaves nothing behind, and lets the process end once it is closed", async () => {
    const folder = tempFolder();
    const program = `
      import { createAtn } from "${new URL("../src/index.ts", import.meta.url)}";
      import { scriptedModel } from "${new URL("../src/testing/index.ts", import.meta.url)}";
      const agents = [{ id: "a", schedule: "1h", heartbeat: "1m" }];
      const atn = await createAtn({ agents, providers: { model: scriptedModel(["Hello."]) }, onApproval() {} });
      console.log((await atn.run("a")).output.text);
      await atn.close();`;
    const env = { HOME: folder, TMPDIR: folder };
    const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", program], {
      env,
      cwd: folder,
    });
    expect([stdout, readdirSync(folder)]).toEqual(["Hello.\n", []]);
  });
});

describe("a run", () => {
  async function poet(play, agent = {}) {
    const model = scriptedModel(play);
    const agents = [{ id: "poet", tools: ["atn_core"], ...agent }];
    const atn = await createAtn({ env: NO_OLLAMA, agents, providers: { model } });
    onTestFinished(atn.close);
    return Object.assign(atn, { model });
  }

  it("with a zod schema has its defaults, transforms and refinements applied", async () => {
    const atn = await poet(['{"n":"x"}', '{"n":2}']);
    const schema = z.object({ n: z.number().transform((n) => n * 2), unit: z.string().default("cm") });
    expect((await atn.run("poet", "Hi", { schema })).output.value).toEqual({ n: 4, unit: "cm" });
    const odd = z.object({ n: z.number().refine((n) => n % 2 === 1, "must be odd") });
    expect(await atn.run("poet", "Hi", { schema: odd })).toMatchObject({
      status: "failed",
      error: expect.stringMatching(/must be odd/),
    });
    await expect(atn.run("poet", "Hi", { schema: z.date() })).rejects.toThrow(/cannot be asked for this schema/);
  });

  it("of an agent with a zod output_schema is held to it", async () => {
    const atn = await poet(["{}", '{"n":2}'], { output_schema: z.object({ n: z.number() }) });
    expect((await atn.run("poet", "Hi")).output.value).toEqual({ n: 2 });
    expect(atn.model.requests[0].schema).toMatchObject({ required: ["n"] });
  });

  it("streams its own events and its children's to their end, and nobody else's", async () => {
    const atn = await poet(({ turn, heard }) =>
      heard.includes("PART") || turn
        ? { thinking: "Hm.", text: "Done." }
        : use(tool("create_agent", { prompt: "PART" })),
    );
    const runs = ["a", "b"].map((conversation) => atn.stream("poet", "Hi", { conversation }));
    for (const run of runs) {
      const { execution_id } = await run.result;
      const events = await Array.fromAsync(run);
      expect(new Set(events.map((event) => event.execution_id)).size).toBe(2);
      expect(events.at(-1)).toMatchObject({ type: "execution.completed", execution_id });
      const deltas = events.flatMap(({ type, data }) => (type === "model.delta" ? [data.type] : []));
      expect(deltas).toEqual(expect.arrayContaining(["thinking", "text"]));
    }
  });

  it("goes on when its stream is left, and one that cannot start fails its stream", async () => {
    const held = gate();
    const atn = await poet(() => held.then(() => "Done."));
    const run = atn.stream("poet", "Hi");
    for await (const _ of run) break;
    held.open();
    expect((await run.result).status).toBe("completed");
    await expect(Array.fromAsync(atn.stream("nobody"))).rejects.toThrow(/no agent "nobody"/);
  });
});
