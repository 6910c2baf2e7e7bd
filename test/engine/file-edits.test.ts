import { chmodSync, existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { child, inOrder, put, thinker, tool, use, world } from "../support/world.ts";

/** Lets a test act at the moment when ATN has put a file in place. */
const disk = vi.hoisted(() => ({ onWritten: undefined }));
vi.mock("../../src/definitions/disk.ts", async (original) => {
  const real: any = await original();
  const writeDurably = (path, ...rest) => real.writeDurably(path, ...rest).then(() => disk.onWritten?.(path));
  return { ...real, writeDurably };
});

const pathOf = (w, id) => join(w.home, "agents", id, "agent.yaml");
const textOf = (w, id) => readFileSync(pathOf(w, id), "utf8");
const agentOf = (w, agent_id) => w.call("get_agent", { agent_id });
const update = (w, fields) => w.call("update_agent", { agent_id: "kid", ...fields });

const KID = "parent_id: boss\nname: Kid\n";

/** `boss` makes these calls, and `kid` is the owner's own agent beneath it. */
function family(calls = [], kid = KID) {
  return world({
    agents: { boss: thinker("boss", { tools: ["atn_full", "sdk_builtin"] }), kid },
    roles: { boss: inOrder(...calls.map((call) => use(call)), "Done.") },
  });
}

describe("a change to an agent that has a file", () => {
  it.each([
    ["a misspelt key", "aprove: [bash]", /aprove/],
    ["broken YAML", "tools: [bash", /agent.yaml:\d/],
    ["an unknown provider", "provider: mian", /mian/],
    ["a missing prompt file", "system_prompt: role.md", /role.md/],
  ])("is refused, to the owner and to an agent, while the file has %s", async (_, line, error) => {
    const w = await family([tool("update_agent", { agent_id: "kid", description: "By the boss." })]);
    const before = await agentOf(w, "kid");
    const typed = `# Mine\n${KID}prompt: A new task.\n${line}\n`;
    w.define("kid", typed);
    await expect(update(w, { provider: "spare" })).rejects.toThrow(error);
    await w.run("boss");
    expect(w.model.last("boss").results[0]).toMatch(error);
    expect(textOf(w, "kid")).toBe(typed);
    expect(await agentOf(w, "kid")).toMatchObject({ definition: before.definition, authors: [] });
    expect(readdirSync(join(w.home, "agents", "kid"))).toEqual(["agent.yaml"]);
  });

  it("shows the file's error with the agent and in the status, until it is mended", async () => {
    const w = await family();
    w.define("kid", `${KID}aprove: [bash]\n`);
    await w.call("reload");
    await w.call("reload");
    const errors = [{ path: "agents/kid/agent.yaml", line: 3, message: expect.stringContaining("aprove") }];
    const shown = async () =>
      [await agentOf(w, "kid"), await agentOf(w, "boss"), await w.call("get_status")].map((each) => each.file_errors);
    expect(await shown()).toEqual([errors, [], errors]);
    w.define("kid", KID);
    await w.call("reload");
    expect(await shown()).toEqual([[], [], []]);
    expect((await w.log("files")).map(({ data }) => data.errors)).toEqual([1, 0]);
  });

  it("keeps an edit that was saved and not yet reloaded, with its comments", async () => {
    const w = await family([tool("update_agent", { agent_id: "kid", max_turns: 3 })]);
    w.define("kid", `${KID}prompt: New # mine\n`);
    await update(w, { name: "Renamed" });
    w.define("kid", `# Later\ndescription: Later\n${textOf(w, "kid")}`);
    await w.run("boss");
    expect(textOf(w, "kid")).toBe(
      "# Later\ndescription: Later\nparent_id: boss\nname: Renamed\nprompt: New # mine\nmax_turns: 3\n",
    );
    const expected = { description: "Later", parent_id: "boss", name: "Renamed", prompt: "New", max_turns: 3 };
    expect((await agentOf(w, "kid")).definition).toEqual(expected);
  });

  it("keeps every one of many changes that are made at once, among reloads", async () => {
    const w = await family();
    const changes = [{ name: "A" }, { description: "B" }, { max_turns: 3 }, { prompt: "D" }];
    await Promise.all([
      ...changes.flatMap((fields) => [w.call("reload"), update(w, fields)]),
      w.call("create_agent", { id: "fresh" }),
    ]);
    await w.restart();
    expect((await agentOf(w, "kid")).definition).toMatchObject(Object.assign({}, ...changes));
    expect([(await w.log("agent.updated")).length, await w.log("agent.status")]).toEqual([changes.length, []]);
  });

  it("is refused if a field is no longer as the caller saw it", async () => {
    const w = await family();
    w.define("kid", KID.replace("Kid", "Theirs"));
    await expect(update(w, { name: "Mine", if_unchanged: { name: "Kid" } })).rejects.toThrow("name: changed elsewhere");
    expect(textOf(w, "kid")).toContain("Theirs");
    await update(w, { name: "Mine", if_unchanged: { name: "Theirs", prompt: null } });
    expect(textOf(w, "kid")).toBe(KID.replace("Kid", "Mine"));
  });

  it("takes a prompt from a file that is there, and never a file's name for the prompt", async () => {
    const named = { system_prompt: "role.md" };
    const w = await family([tool("update_agent", { agent_id: "kid", ...named }), child("leaf", named)]);
    await expect(update(w, named)).rejects.toThrow(/role.md.*no such file/);
    await expect(w.call("create_agent", { id: "fresh", ...named })).rejects.toThrow(/role.md.*no such file/);
    await expect(w.call("create_agent", { prompt: "Go.", ...named })).rejects.toThrow("names a prompt file");
    put(join(w.home, "agents", "kid", "role.md"), "Be brief.");
    await w.run("boss");
    expect(w.model.last("boss").results).toEqual(Array(2).fill(expect.stringContaining("names a prompt file")));
    expect([textOf(w, "kid"), Object.keys(await w.statuses())]).toEqual([KID, ["boss", "kid"]]);
    put(join(w.home, "agents", "kid", "role.md"), "[[boss]] Be brief.");
    await update(w, named);
    await w.run("kid");
    expect(w.model.last("boss").system).toContain("Be brief.");
  });

  it("fails, and changes nothing, if the file cannot be written", async () => {
    const w = await family([tool("update_agent", { agent_id: "kid", name: "By the boss" })]);
    chmodSync(pathOf(w, "kid"), 0o444);
    await expect(update(w, { name: "Mine" })).rejects.toThrow("cannot be written");
    await w.run("boss");
    expect(w.model.last("boss").results[0]).toContain("cannot be written");
    await w.restart();
    expect([textOf(w, "kid"), await agentOf(w, "kid")]).toMatchObject([KID, { name: "Kid", authors: [] }]);
  });

  it("creates no agent whose file cannot be written", async () => {
    const w = await family([child("leaf", { id: "blocked", schedule: "1h" })]);
    put(join(w.home, "agents", "blocked"), "A file, where its folder would be.");
    await expect(w.call("create_agent", { id: "blocked" })).rejects.toThrow("cannot be written");
    await w.run("boss");
    expect(w.model.last("boss").results[0]).toContain("cannot be written");
    expect(Object.keys(await w.statuses())).toEqual(["boss", "kid"]);
  });

  it("does not bring back a file that the owner has deleted", async () => {
    const w = await family();
    rmSync(pathOf(w, "kid"));
    await expect(update(w, { name: "Mine" })).rejects.toThrow("is gone");
    expect(existsSync(pathOf(w, "kid"))).toBe(false);
  });

  it("is known for an agent's work after a crash between the write and the commit", async () => {
    const w = await family([tool("update_agent", { agent_id: "kid", name: "By the boss" })]);
    const written = Promise.withResolvers<void>();
    disk.onWritten = (path) => {
      if (path !== pathOf(w, "kid")) return;
      written.resolve();
      throw new Error("The power is off.");
    };
    await w.start("boss");
    await written.promise;
    await w.crash({ host: false });
    expect(await agentOf(w, "kid")).toMatchObject({ name: "By the boss", authors: ["boss"] });
    expect(readdirSync(join(w.home, "agents")).sort()).toEqual(["boss", "kid"]);
  });

  it("turns active on in the file when the agent is activated", async () => {
    const w = await family([], `${KID}active: false # for now\n`);
    expect(await w.call("activate_agent", { agent_id: "kid" })).toMatchObject({ status: "active" });
    expect(textOf(w, "kid")).toBe(`${KID}active: true # for now\n`);
    w.define("kid", `${KID}active: false\n`);
    await w.call("reload");
    w.define("kid", `${KID}active: false\naprove: [bash]\n`);
    await expect(w.call("activate_agent", { agent_id: "kid" })).rejects.toThrow("aprove");
    expect((await w.statuses()).kid).toBe("registered");
  });
});
