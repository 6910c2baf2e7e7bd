import { execFileSync, spawnSync } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { unitOf, withVariables } from "../../src/cli/systemd.ts";
import { requires } from "../support/requires.ts";
import { put, ROOT, setUp } from "./support.ts";

const read = (path) => readFileSync(path, "utf8");
const modeOf = (path) => statSync(path).mode & 0o777;

/** What systemd complains of, and the unit as systemd read it. Nothing is started. */
function verify(path: string, root: string) {
  const run = (SYSTEMD_LOG_LEVEL) =>
    spawnSync("systemd-analyze", ["verify", "--user", "--man=no", path], {
      encoding: "utf8",
      env: { PATH: process.env.PATH, HOME: root, XDG_RUNTIME_DIR: root, SYSTEMD_LOG_LEVEL },
    });
  const { status, stderr } = run("notice");
  expect({ status, complaints: stderr.split("\n").filter((line) => line.includes("atn.service")) }).toEqual({
    status: 0,
    complaints: [],
  });
  return run("debug").stdout;
}

requires("systemd-analyze")("systemd", () => {
  it("accepts the unit, and reads the path of an awkward home as it is", async () => {
    const { root, env, json } = setUp();
    env.ATN_HOME = join(root, `my 100%h $HOME \${X} "home" it's é`);
    const { unit, environment_file } = await json("service", "install", "--port", "8080");
    expect(unit).toBe(join(root, ".config/systemd/user/atn.service"));
    const seen = verify(unit, root);
    expect(seen).toContain(`Environment: ATN_HOME=${env.ATN_HOME}\n`);
    expect(seen).toContain(`EnvironmentFile: ${environment_file}\n`);
    expect(seen).toMatch(/Command Line: .*bin\/atn\.js"? serve --port 8080\n/);
  });

  it("finds Node and ATN in awkward folders", () => {
    const { root } = setUp();
    const folder = join(root, "a b %h $HOME");
    mkdirSync(folder);
    symlinkSync(process.execPath, join(folder, "node"));
    const command: any = [join(folder, "node"), join(folder, "atn.js")];
    put(join(root, "atn.service"), unitOf({ command, home: root, environmentFile: "/a [1]*/service.env" }));
    const seen = verify(join(root, "atn.service"), root);
    // systemd turns `$$` into `$`, and matches the glob, only when it starts the service.
    expect(seen.replaceAll("\\$", "$")).toContain(`"${root}/a b %h $$HOME/atn.js"`);
    expect(seen).toContain("EnvironmentFile: /a \\[1]\\*/service.env\n");
  });

  it("accepts the system unit in the docs", () => {
    const { root } = setUp();
    const [, unit] = /```ini\n(.*?)```/s.exec(read(join(ROOT, "docs/daemon.md")));
    put(join(root, "atn.service"), unit.replace("/usr/local/bin/atn", "/bin/true"));
    expect(verify(join(root, "atn.service"), root)).toContain("KillMode: mixed");
  });
});

it("saves only the variables that ATN needs, in a file that only its owner can read", async () => {
  const { home, env, atn } = setUp({
    config: { connectors: { docs: { command: "true", env: { A: "${DOCS_KEY}", B: "${NOT_SET}" } } } },
    agents: { triage: { webhook: { secret: "${HOOK_SECRET}" } } },
  });
  const keys = { ANTHROPIC_API_KEY: "dummy-1", DOCS_KEY: "dummy-2", HOOK_SECRET: "dummy-3", EXTRA: "dummy-4" };
  Object.assign(env, keys, { OTHER_TOKEN: "dummy-5" });
  const file = join(home, "service.env");
  put(file, "");
  chmodSync(file, 0o644);

  const { stdout, stderr } = await atn("service", "install", "--env", "EXTRA");
  const unit = join(env.HOME, ".config/systemd/user/atn.service");
  expect(
    read(file)
      .match(/dummy-\d/g)
      .sort(),
  ).toEqual(Object.values(keys));
  expect([modeOf(file), modeOf(unit)]).toEqual([0o600, 0o644]);
  expect(stdout + stderr + read(unit)).not.toContain("dummy");
  expect(stdout).toContain("not set: NOT_SET.");
});

it("changes a variable, and keeps the rest of the file, whatever the values hold", () => {
  const awkward = 'a "b" $c `d` \\e\nNEW=not a variable\n';
  const first = withVariables("\uFEFF# mine\nOLD=kept", new Map(Object.entries({ KEY: awkward, NEW: "stale\nvalue" })));
  const second = withVariables(first, new Map([["NEW", "$& 100%"]]));
  expect(second).not.toContain("stale");
  // systemd reads double quotes as a shell does.
  const values = execFileSync("sh", ["-c", `${second}printf '%s|' "$OLD" "$KEY" "$NEW"`], { encoding: "utf8" });
  expect(values).toBe(`kept|${awkward}|$& 100%|`);
});

it("replaces a different unit only when told to", async () => {
  const { root, home, atn, json } = setUp();
  const unit = join(root, ".config/systemd/user/atn.service");
  put(unit, "# mine\n");
  expect(await atn("service", "install")).toMatchObject({ code: 1, stderr: expect.stringContaining("--replace") });
  const { text } = await json("service", "install", "--print");
  expect([read(unit), existsSync(join(home, "service.env"))]).toEqual(["# mine\n", false]);
  await json("service", "install", "--replace");
  expect(read(unit)).toBe(text);
});

it("never writes through a link to what is not a file, as a masked unit is", async () => {
  const { root, atn } = setUp();
  mkdirSync(join(root, ".config/systemd/user"), { recursive: true });
  execFileSync("mkfifo", [join(root, "null")]);
  symlinkSync(join(root, "null"), join(root, ".config/systemd/user/atn.service"));
  expect((await atn("service", "install", "--replace")).stderr).toContain("unmask");
});

it.each([
  ["--name", "../other", "cannot be a service's name"],
  ["--host", "localhost\nUser=root", "control character"],
  ["--env", "KEY=dummy", "only a variable's name"],
])("refuses %s %j, and writes nothing", async (option, value, cause) => {
  const { root, atn } = setUp();
  const { code, stderr } = await atn("service", "install", option, value);
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining(cause) });
  expect([stderr.includes("dummy"), existsSync(join(root, ".config"))]).toEqual([false, false]);
});
