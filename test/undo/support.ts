import { execFileSync } from "node:child_process";
import { lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { thinker, tool, use, world } from "../support/world.ts";

export const bash = (command) => tool("bash", { command });
export const write = (path, content) => tool("write_file", { path, content });
export const GIT = "git init -q && git config user.name t && git config user.email t@example.com";
export const COMMIT = "git add -A && git commit -qm next";

export const shell = (cwd, command) =>
  execFileSync("bash", ["--norc", "-ec", command], { cwd, env: { PATH: process.env.PATH }, encoding: "utf8" });

/** All that lies in a folder, but for git's own files. */
export function contentsOf(folder, path = "") {
  const names = readdirSync(join(folder, path)).filter((name) => name !== ".git");
  return names.sort().flatMap((name) => {
    const [inner, file] = [join(path, name), join(folder, path, name)];
    const stats = lstatSync(file);
    const head = `${inner} ${stats.mode.toString(8)}`;
    if (stats.isDirectory()) return [head, ...contentsOf(folder, inner)];
    return [`${head} ${stats.isSymbolicLink() ? readlinkSync(file) : readFileSync(file, "latin1")}`];
  });
}

/** A world whose agents `boss` and `other` make the calls that they are given. A function among them runs between turns. */
export async function project(setUp = "", { agents = {}, roles = {}, ...options }: any = {}) {
  const plans = { boss: [], other: [] };
  const player = (id) => async () => {
    while (typeof plans[id][0] === "function") await plans[id].shift()();
    return plans[id].length ? use(plans[id].shift()) : "done";
  };
  const w = await world({
    agents: { boss: thinker("boss"), other: thinker("other"), ...agents },
    roles: { boss: player("boss"), other: player("other"), ...roles },
    ...options,
  });
  const here = (name) => (input?) => w.call(name, { cwd: w.dir, ...input });
  w.sh = (command) => shell(w.dir, command);
  w.sh(setUp);
  return Object.assign(w, {
    plans,
    async does(...steps) {
      plans.boss.push(...steps);
      return (await w.run("boss")).execution_id;
    },
    lastResult: () => w.model.last("boss").results.at(-1),
    contents: () => contentsOf(w.dir),
    diff: here("get_diff"),
    files: async (input?) => (await w.diff(input)).files.map(({ change, path }) => `${change} ${path}`),
    undo: here("undo_run"),
    redo: here("redo_run"),
  });
}
