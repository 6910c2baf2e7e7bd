/** Reading the owner's settings. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { BUILT_IN_PROVIDERS, Config, type Environment } from "../core/config.ts";
import type { Budgets } from "../core/definition.ts";
import { AtnError, messageOf } from "../core/errors.ts";
import { expandVariables, variablesIn } from "../core/variables.ts";
import { secretsIn } from "./config-secrets.ts";
import { conform } from "./conform.ts";
import { readText, statOf } from "./disk.ts";
import { excessIn } from "./limits.ts";
import { didYouMean, nearMiss } from "./near-miss.ts";
import { errorAt, type Fault, formatProblem, isError, type Problem, summarize } from "./problem.ts";
import type { Source } from "./source.ts";
import { isMapping, textsIn } from "./tidy.ts";

export const CONFIG_NAMES = ["config.yaml", "config.yml"];

/** The config of a home, or where it would be written. */
export function configFileIn(home: string): string {
  return CONFIG_NAMES.map((name) => join(home, name)).find(existsSync) ?? join(home, "config.yaml");
}

export interface LoadedConfig {
  config: Config;
  warnings: Problem[];
  secrets: string[];
  /** Every `${NAME}` that it refers to, set or not. */
  variables: string[];
}

export async function readConfig(home: string, env: Environment): Promise<LoadedConfig> {
  const [path, other] = CONFIG_NAMES.filter((name) => statOf(join(home, name)));
  if (!path) return parseConfig({}, env);
  if (other) throw invalid([{ path, severity: "error", message: `there is also a ${other}. Keep one of them` }]);
  const { parseSource } = await import("./source.ts");
  let source: Source;
  try {
    source = parseSource(readText(join(home, path)), path);
  } catch (error) {
    throw invalid([{ path, severity: "error", message: messageOf(error) }]);
  }
  if (source.problems.length) throw invalid(source.problems);
  return load(source.data ?? {}, env, source);
}

/** What `readConfig` threw, as a problem at the place of its first fault. */
export function configProblem(error: unknown): Problem {
  const [, path = "config.yaml", line, message = messageOf(error)] =
    /^(config\.ya?ml)(?::(\d+))?: (.*)/.exec(messageOf(error)) ?? [];
  return { path, line: line ? Number(line) : undefined, severity: "error", message };
}

export function parseConfig(input: unknown, env: Environment): LoadedConfig {
  const excess = excessIn(input);
  if (excess) throw new AtnError("invalid", `config: ${excess}`);
  return load(input ?? {}, env, { place: ({ severity, message }) => ({ path: "config", severity, message }) });
}

/** Refuses a budget that counts nothing, so that a typo never means "no limit". */
export function checkBudgetKeys(budgets: Budgets | undefined, providerNames: readonly string[]): void {
  const [fault] = budgetFaults(budgets ?? {}, providerNames);
  if (fault) throw new AtnError("invalid", fault.message);
}

function budgetFaults(budgets: Budgets, providerNames: readonly string[]): Fault[] {
  const known = [...new Set(["tokens", "usd", ...BUILT_IN_PROVIDERS, ...providerNames])];
  const unknown = Object.keys(budgets).filter((key) => !known.includes(key));
  return unknown.map((key) => {
    const advice = didYouMean(nearMiss(key, known)) || `. These exist: ${known.join(", ")}`;
    return errorAt(["budgets", key], `a budget counts tokens, usd or the tokens of a provider${advice}`);
  });
}

type Origin = Pick<Source, "place"> & Partial<Pick<Source, "spelling">>;

function load(written: unknown, env: Environment, { place, spelling }: Origin): LoadedConfig {
  // A hook's variables are its shell's, which has no secret, and takes no value for part of the command.
  const { hooks, ...rest } = Object(written);
  const expanded = hooks === undefined ? expandAll(written, env) : { ...Object(expandAll(rest, env)), hooks };
  const { value: config, faults } = conform(Config, expanded, spelling);
  if (config) faults.push(...budgetFaults(config.budgets, Object.keys(config.providers)));
  const problems = faults.map(place);
  if (!config || problems.some(isError)) throw invalid(problems.filter(isError));
  const variables = [...new Set(textsIn(rest).flatMap(variablesIn))];
  return { config, warnings: problems, secrets: secretsIn(config, written, env), variables };
}

/** After parsing, so that no value of a variable can change the file's structure. */
export function expandAll(value: unknown, env: Environment): unknown {
  if (typeof value === "string") return expandVariables(value, env);
  if (Array.isArray(value)) return value.map((item) => expandAll(item, env));
  if (!isMapping(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, expandAll(inner, env)]));
}

function invalid(problems: Problem[]): AtnError {
  return new AtnError("invalid", summarize(problems.map(formatProblem)));
}
