/** Reading a suite of tasks, and choosing among them. */
import { dirname, isAbsolute, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { z } from "zod";
import { Duration } from "../core/duration.ts";
import { AtnError, messageOf } from "../core/errors.ts";
import { locate } from "../core/places.ts";
import { conform } from "../definitions/conform.ts";
import { readText, statOf } from "../definitions/disk.ts";
import { didYouMean, nearMiss } from "../definitions/near-miss.ts";
import { errorAt, type Fault, formatProblem, isError, type Problem, summarize } from "../definitions/problem.ts";
import { parseSource, type Source } from "../definitions/source.ts";
import { PACKAGE } from "../system/package.ts";

export const SHIPPED_SUITE = fileURLToPath(new URL("evals/suite.yaml", PACKAGE));

const Task = z.strictObject({
  name: z.string().min(1),
  message: z.string().min(1).describe("What the agent is asked"),
  check: z.string().min(1).describe("A command that exits with 0 if the task was done"),
  files: z.record(z.string(), z.string()).optional().describe("The text of each file, by its path"),
  folder: z.string().min(1).optional().describe("A folder to copy, relative to the suite"),
  needs: z.array(z.string()).optional().describe("An agent without these tools skips the task"),
  timeout: Duration.optional(),
});
export type Task = z.infer<typeof Task>;

const SuiteFile = z.strictObject({
  agent: z.string().min(1).optional(),
  timeout: Duration.default("10m").describe("For each task that has none of its own"),
  tasks: z.array(Task).min(1),
});

/** Its `path`, and each task's `folder`, are absolute. */
export type Suite = z.infer<typeof SuiteFile> & { path: string; warnings: Problem[] };

export function readSuite(path: string): Suite {
  let source: Source;
  try {
    source = parseSource(readText(path), path);
  } catch (error) {
    throw invalid([{ path, severity: "error", message: messageOf(error) }]);
  }
  if (source.problems.length) throw invalid(source.problems);
  const { value, faults } = conform(SuiteFile, source.data ?? {}, source.spelling);
  const tasks = (value?.tasks ?? []).map((task) => ({
    ...task,
    folder: task.folder && locate(task.folder, resolve(dirname(path))),
  }));
  const problems = [...faults, ...tasks.flatMap(faultsInTask)].map(source.place);
  if (!value || problems.some(isError)) throw invalid(problems);
  return { ...value, tasks, path: resolve(path), warnings: problems };
}

function faultsInTask({ name, folder, files = {} }: Task, index: number, tasks: Task[]): Fault[] {
  const faults: Fault[] = [];
  const fault = (message: string, ...at: string[]) => faults.push(errorAt(["tasks", index, ...at], message));
  if (tasks.findIndex((task) => task.name === name) < index) fault(`two tasks are named "${name}"`, "name");
  if (folder && !statOf(folder)?.isDirectory()) fault(`${folder} is not a folder`, "folder");
  const paths = Object.keys(files);
  for (const path of paths) {
    const parts = path.split("/");
    if (isAbsolute(path) || parts.includes("..") || ["", "."].includes(parts.at(-1) ?? "")) {
      fault("expected the path of a file inside the task's folder", "files", path);
    } else if (paths.some((other) => other.startsWith(`${path}/`))) {
      fault("it is both a file and the folder of another", "files", path);
    }
  }
  return faults;
}

/** The tasks with these names, in the suite's order; with no names, all. */
export function chooseTasks({ tasks }: Suite, names: string[]): Task[] {
  const known = tasks.map(({ name }) => name);
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined) {
    const advice = didYouMean(nearMiss(unknown, known)) || `. It has ${known.join(", ")}.`;
    throw new AtnError("missing", `The suite has no task "${unknown}"${advice}`);
  }
  return tasks.filter(({ name }) => !names.length || names.includes(name));
}

function invalid(problems: Problem[]): AtnError {
  return new AtnError("invalid", summarize(problems.map(formatProblem)));
}
