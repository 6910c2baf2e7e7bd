/** Reading agent files. A broken one gives problems, and never keeps the others from loading. */
import { dirname, join, resolve } from "node:path";
import { AgentName, type PromptFiles, type Spec } from "../core/definition.ts";
import { messageOf } from "../core/errors.ts";
import { ANY_MASK, MASK } from "../core/secrets.ts";
import { fingerprint } from "../core/text.ts";
import type { Conformed } from "./conform.ts";
import { readText } from "./disk.ts";
import { definitionsIn, idAt, straysIn } from "./layout.ts";
import { errorAt, type Fault, isError, type Problem } from "./problem.ts";
import { readPromptFiles } from "./prompt-files.ts";
import type { Source } from "./source.ts";
import { conformSpec } from "./spec.ts";
import { isMapping } from "./tidy.ts";

export interface AgentFile {
  id: string;
  /** Relative to the home. */
  path: string;
  text: string;
  /** Of its text and its prompt files. */
  hash: string;
  spec: Spec;
  files: PromptFiles;
}

export interface Permissions {
  /** Whether this agent's definition may take a prompt from the file of this name. */
  mayRead(id: string, name: string): boolean;
}

/** All that follows from a file's own text. */
interface Opened {
  location: string;
  path: string;
  id: string;
  text?: string;
  source?: Source;
  spec?: Spec;
  problems: Problem[];
}

interface Reading {
  id: string;
  path: string;
  file?: AgentFile;
  problems: Problem[];
}

/** The ids that ATN gives, such as `boss.3`. Only a file's place can give it one. */
const CHILD_ID = /^\w[\w-]*(\.\d+)+$/;

/** A host reads every file again whenever one changes, and parses only that one. */
let lastOpened = new Map<string, Opened>();

export async function readAgentFiles(
  home: string,
  { mayRead }: Permissions,
): Promise<{ files: AgentFile[]; problems: Problem[]; broken: string[] }> {
  const paths = definitionsIn(home);
  const opened = await Promise.all(paths.map((path) => open(join(home, path), path)));
  lastOpened = new Map(opened.map((each) => [each.location, each]));
  const readings = opened.map((each) => complete(each, mayRead));
  const files: AgentFile[] = [];
  const broken: string[] = [];
  for (const [id, claims] of Map.groupBy(readings, (reading) => reading.id)) {
    const file = settleClaims(id, claims)?.file;
    if (file) files.push(file);
    else broken.push(id);
  }
  const message = "it is not read. A definition in a folder is named agent.yaml";
  const strays = straysIn(home, paths).map((path): Problem => ({ path, severity: "warning", message }));
  return { files, problems: [...readings.flatMap(({ problems }) => problems), ...strays], broken };
}

/** Reads one file, wherever it is. Its `path` is the one given. */
export async function readAgentFile(path: string): Promise<{ file?: AgentFile; problems: Problem[] }> {
  const { file, problems } = complete(await open(resolve(path), path), () => true);
  return { file, problems };
}

/** What a file in the home would say, if it held this text. */
export async function readDraft(
  home: string,
  path: string,
  text: string,
  { mayRead }: Permissions,
): Promise<{ file?: AgentFile; problems: Problem[] }> {
  return complete(await open(join(home, path), path, text), mayRead);
}

/** The line of a key, such as `parent_id` or `steps.0.config.provider`. */
export async function lineOf(home: string, path: string, key: string): Promise<number | undefined> {
  const { source } = await open(resolve(home, path), path);
  return source?.lineOf(key.split("."));
}

/** The spec in a parsed file, which has the id `placed` unless it gives another. */
export function specIn({ data, spelling }: Source, placed: string): Conformed<Spec> {
  if (data === undefined) return { faults: [errorAt([], "the file is empty. Give it a prompt, or steps")] };
  const repeatsItsPlace = isMapping(data) && data.id === placed && CHILD_ID.test(placed);
  return conformSpec(repeatsItsPlace ? { ...data, id: undefined } : data, spelling);
}

async function open(location: string, path: string, draft?: string): Promise<Opened> {
  const { parseSource } = await import("./source.ts");
  const placed = idAt(location);
  let text: string;
  try {
    text = draft ?? readText(location);
  } catch (error) {
    return { location, path, id: placed, problems: [{ path, severity: "error", message: messageOf(error) }] };
  }
  const last = lastOpened.get(location);
  if (last?.text === text && last.path === path) return last;

  const source = parseSource(text, path);
  const { value: spec, faults } = source.problems.length ? { faults: [] } : specIn(source, placed);
  // Even a broken file says whose it is, so that the agent keeps its last good definition.
  const id = spec?.id ?? AgentName.safeParse(source.spelling(["id"])).data ?? placed;
  const all = [...faults, ...(spec ? faultsAsFile(id, spec) : [])];
  return { location, path, id, text, source, spec, problems: [...source.problems, ...all.map(source.place)] };
}

function faultsAsFile(id: string, { webhook }: Spec): Fault[] {
  const faults: Fault[] = [];
  const misnamed = CHILD_ID.test(id) ? undefined : AgentName.safeParse(id).error?.issues[0]?.message;
  if (misnamed) faults.push(errorAt([], `"${id}" cannot be an id: ${misnamed}. Rename it, or give the file an id`));
  // A file that was written anew from the store must not make the mask a secret that anyone knows.
  if (webhook && ANY_MASK.test(webhook.secret)) {
    faults.push(errorAt(["webhook", "secret"], `${MASK} is a mask, not the secret. Write the real secret here`));
  }
  return faults;
}

/** Adds the prompt files. */
function complete(opened: Opened, mayRead: Permissions["mayRead"]): Reading {
  const { location, path, id, text = "", source, spec } = opened;
  if (!source || !spec) return { id, path, problems: [...opened.problems] };
  const { files, faults } = readPromptFiles(spec, dirname(location), (name) => mayRead(id, name));
  const problems = [...opened.problems, ...faults.map(source.place)];
  if (problems.some(isError)) return { id, path, problems };
  const file = { id, path, text, hash: fingerprint([text, files]), spec: structuredClone(spec), files };
  return { id, path, problems, file };
}

/** Of files with one id, the only one that is named after it wins, so that copying a folder harms no agent. */
function settleClaims(id: string, claims: Reading[]): Reading | undefined {
  const named = claims.length > 1 ? claims.filter(({ path }) => idAt(path) === id) : claims;
  const winner = named.length === 1 ? named[0] : undefined;
  for (const claim of claims) {
    if (claim === winner) continue;
    const other = winner ?? claims.find((each) => each !== claim);
    const message = `${other?.path} has the id "${id}" too. Give one of them another id, or remove it`;
    claim.problems.push({ path: claim.path, severity: "error", message });
  }
  return winner;
}
