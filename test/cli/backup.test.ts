import * as fs from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { create, WriteEntry } from "tar";
import { describe, expect, it } from "vitest";
import { restoreBackup } from "../../src/host/backup/restore.ts";
import { tempFolder } from "../support/world.ts";
import { put, script, setUp } from "./support.ts";

const refusal = (words) => ({ code: expect.toSatisfy((code) => code > 0), stderr: expect.stringMatching(words) });
const signal = new AbortController().signal;

/** Spoils the table of events, which opening the store does not read. */
function damage(home) {
  const db = new DatabaseSync(join(home, "atn.db"));
  const { rootpage } = db.prepare("select rootpage from sqlite_schema where name = 'events_by_agent'").get() as any;
  db.close();
  const file = fs.openSync(join(home, "atn.db"), "r+");
  fs.writeSync(file, Buffer.alloc(4096, 7), 0, 4096, (rootpage - 1) * 4096);
  fs.closeSync(file);
}

describe("a backup", () => {
  it("of a busy home is private, replaces no file, and opens elsewhere with all that the owner wrote", async () => {
    const { atn, json, text, serve, home, dir, root, env } = setUp({
      agents: { job: script("echo kept"), tick: { schedule: "1s", ...script("seq 2000") } },
      config: { connectors: { docs: { url: "http://127.0.0.1:1/mcp" } } },
    });
    const login = { url: "http://127.0.0.1:1/mcp", tokens: { access_token: "t" }, client: {}, discovery: {} };
    put(join(home, "logins/docs.json"), login);
    put(join(home, "types/review.md"), "Review.");
    put(join(root, "dotfiles/style/run.sh"), "echo style");
    fs.chmodSync(join(root, "dotfiles/style/run.sh"), 0o755);
    fs.symlinkSync("/etc", join(root, "dotfiles/style/outside"));
    fs.mkdirSync(join(home, "skills"));
    fs.symlinkSync(join(root, "dotfiles/style"), join(home, "skills/style"));
    await serve();
    await text("run", "job");

    const { path } = await json("backup", ".");
    expect(fs.statSync(path).mode & 0o777).toBe(0o600);
    const bytes = fs.readFileSync(path);
    expect(await atn("backup", path)).toMatchObject(refusal(/already exists/));
    expect(await atn("backup", join(home, "agents"))).toMatchObject(refusal(/cannot go in/));
    expect([fs.readdirSync(dir).length, fs.readFileSync(path).equals(bytes)]).toEqual([1, true]);
    expect(await atn("restore", path)).toMatchObject(refusal(/not empty/));

    const other = join(root, "other");
    env.ATN_HOME = other;
    expect(await text("restore", path)).toContain("atn connectors login docs");
    expect(await text("output", "job")).toBe("kept\n");
    expect(fs.readFileSync(join(other, "types/review.md"), "utf8")).toBe("Review.");
    expect(fs.lstatSync(join(other, "skills/style/run.sh")).mode & 0o777).toBe(0o700);
    expect(fs.lstatSync(join(other, "skills/style")).isDirectory()).toBe(true);
    expect(fs.readlinkSync(join(other, "skills/style/outside"))).toBe("/etc");
    expect(["logins", "daemon.json"].filter((name) => fs.existsSync(join(other, name)))).toEqual([]);
  });

  it("is not made of a damaged store, which doctor finds, while it still checks the rest", async () => {
    const { atn, text, home, dir } = setUp({ agents: { job: script("echo kept") } });
    await text("run", "job");
    damage(home);
    expect(await atn("backup", "copy")).toMatchObject(refusal(/atn\.db.*atn restore PATH/));
    expect(fs.readdirSync(dir)).toEqual([]);
    const { code, stdout } = await atn("doctor", "--json");
    const statuses = JSON.parse(stdout).checks.map(({ name, status }) => `${name} ${status}`);
    expect([code, statuses]).toEqual([1, expect.arrayContaining(["Store failure", "Provider ok"])]);
  });
});

describe("a restore", () => {
  const manifest = (more = {}) =>
    JSON.stringify({ format: 1, created_at: "", store: "none", logins: [], links: {}, ...more });
  const file = (path, content = "x") => new WriteEntry({ path }, content);
  const archive = async (...entries) => Buffer.from(await new Response(create({ gzip: true }, entries)).arrayBuffer());
  const good = () => archive(file("backup.json", manifest()), file("config.yaml", "{}"));

  it.each([
    ["another kind of file", async () => Buffer.from("Hello")],
    ["a file that was cut short", async () => (await good()).subarray(0, -4)],
    ["another archive", () => archive(file("config.yaml"))],
    ["a path out of the home", () => archive(file("backup.json", manifest()), file("agents/../../../escaped"))],
    ["a file that no backup has", () => archive(file("backup.json", manifest()), file("daemon.json"))],
    [
      "a link in the archive",
      () => archive(new WriteEntry({ path: "agents", type: "SymbolicLink", linkpath: "../.." })),
    ],
    [
      "a link made through a link",
      () =>
        archive(
          file("agents/a"),
          file("backup.json", manifest({ links: { "agents/up": "../../..", "agents/up/escaped": "x" } })),
        ),
    ],
    [
      "a store that is none",
      () => archive(file("backup.json", manifest({ store: "sqlite" })), file("atn.db", "x".repeat(999))),
    ],
    ["a missing store", () => archive(file("backup.json", manifest({ store: "sqlite" })))],
  ])("refuses %s, and leaves nothing", async (_, make) => {
    const root = tempFolder();
    fs.writeFileSync(join(root, "copy"), await make());
    await expect(restoreBackup(join(root, "home"), join(root, "copy"), signal)).rejects.toThrow(/copy is damaged, or/);
    expect(fs.readdirSync(root)).toEqual(["copy"]);
  });

  it("that was killed keeps other commands out until it is run again", async () => {
    const { atn, text, root, env } = setUp();
    env.ATN_HOME = join(root, "other");
    put(join(root, "other/.restoring/config.yaml"), "{}");
    put(join(root, "other/agents/half.yaml"), "{}");
    expect(await atn("status")).toMatchObject(refusal(/restore .* has not finished/));
    fs.writeFileSync(join(root, "copy"), await good());
    await text("restore", join(root, "copy"));
    expect(fs.readdirSync(join(root, "other")).sort()).toEqual(["atn.lock", "atn.lock-queue", "config.yaml"]);
  });
});
