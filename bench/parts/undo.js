/** What the record for undo adds to a turn that changes a file, in a repository of each size. */
import { execFileSync } from "node:child_process";
import { mkdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { interleave, median } from "../lib/rounds.js";

const FILES_IN_A_FOLDER = 20;
const IGNORED = ["node_modules/", "dist/", "coverage/", "*.log", ".env", ".DS_Store", "!.env.example"];

function makeProject(folder, files) {
  for (let n = 0; n < files; n++) {
    const index = Math.floor(n / FILES_IN_A_FOLDER);
    const inner = join(folder, `package-${index % 25}`, `module-${index}`);
    if (n % FILES_IN_A_FOLDER === 0) mkdirSync(inner, { recursive: true });
    writeFileSync(join(inner, `file-${n}.ts`), `export const value${n} = ${n * 7919};\n`.repeat(60));
  }
  writeFileSync(join(folder, ".gitignore"), IGNORED.join("\n"));
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" };
  const settings = ["user.name=bench", "user.email=bench@example.com", "gc.auto=0"].flatMap((each) => ["-c", each]);
  for (const args of [["init"], ["add", "."], ["commit", "-m", "Begin"]])
    execFileSync("git", [...settings, ...args], { cwd: folder, env, stdio: "ignore" });
}

/** The role's turns take it in turn to run a command and to write a file. */
function turnsIn({ calls, cpu_ms }) {
  const turns = calls.slice(1).map(({ at }, n) => at - calls[n].answeredAt);
  const later = (parity) => median(turns.filter((_, n) => n > 1 && n % 2 === parity));
  return { first_ms: turns[0], command_ms: later(0), file_tool_ms: later(1), cpu_ms };
}

export async function undo(lab, options) {
  const role = options.small ? "editor:4" : "editor:20";
  const projects = [];
  for (const files of options.small ? [100] : [1000, 50_000]) {
    using project = lab.place();
    using on = { ...lab.place(), workspace: project.store };
    using off = { ...lab.place(), workspace: project.store };
    makeProject(project.store, files);
    const play = async (name) =>
      turnsIn(await lab.runIn({ on, off }[name], "atn", role, { undo: { enabled: name === "on" } }));
    const first_record_ms = Math.round((await play("on")).first_ms);
    const record_bytes = statSync(join(on.store, "undo", "record.db")).size;
    projects.push({ files, first_record_ms, record_bytes, ...(await interleave(options, ["on", "off"], play)) });
  }
  return { projects };
}
