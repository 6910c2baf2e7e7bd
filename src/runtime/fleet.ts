/** Keeps the home's files and the store in step: first the store's changes go out, then the files' come in. */

import { isDeepStrictEqual } from "node:util";
import type { Environment } from "../core/config.ts";
import { messageOf } from "../core/errors.ts";
import type { Agent } from "../core/records.ts";
import { MASK } from "../core/secrets.ts";
import { expandVariables, unsetVariable } from "../core/variables.ts";
import { lineOf, readAgentFiles } from "../definitions/agent-files.ts";
import { deleteAuthorNote, readAuthorNotes } from "../definitions/author-notes.ts";
import { isError, type Problem } from "../definitions/problem.ts";
import type { World } from "../engine/context.ts";
import { type Given, mayRead } from "../operations/files/take-file.ts";
import type { DefinitionFault } from "../operations/operation.ts";
import * as agents from "../store/agents.ts";
import * as fileErrors from "../store/file-errors.ts";
import * as seenFiles from "../store/seen-files.ts";
import { serially } from "../system/serially.ts";
import { doFileTasks } from "./file-tasks.ts";
import { recordAuthors, retireDropped, sync } from "./sync.ts";

export interface Fleet {
  /** Resolves to all that is wrong with the files now. */
  reload(): Promise<Problem[]>;
  /** Undefined if it has no webhook, or its secret is not to be had on this machine. */
  webhookSecret(agent: Agent): string | undefined;
}

/** `supplied` are the definitions of the program that hosts ATN, which win over files. */
export function createFleet(world: World, env: Environment, supplied: Given[]): Fleet {
  const { store } = world;
  const { home, secrets } = store.settings;
  const written = new Map<string, string>();

  let unapplied = supplied;

  const reload = serially(async () => {
    const failed = await doFileTasks(world);
    const seenBefore = await store.read((tx) => seenFiles.of(tx, tx.node));
    const known = new Map((await store.read(agents.withFiles)).map((agent) => [agent.id, agent]));
    const { files, problems, broken } = await readAgentFiles(home, {
      mayRead: (id, name) => mayRead(known.get(id), name),
    });
    const given = [...unapplied, ...files.filter(({ id }) => !supplied.some((other) => other.id === id))];
    const warnings: (DefinitionFault & { of: Given })[] = [];
    for (const of of given) {
      const { id, spec } = of;
      if (!spec.webhook) continue;
      written.set(id, spec.webhook.secret);
      const secret = expandVariables(spec.webhook.secret, env);
      const unset = unsetVariable(secret);
      const message = `webhook.secret: ${unset} is not set, so every delivery is refused`;
      if (unset) warnings.push({ of, key: "webhook.secret", severity: "warning", message });
      else secrets.add(secret);
    }

    const { faults, notes } = await store.transact(async (tx) => {
      const notes = readAuthorNotes(home);
      await recordAuthors(tx, notes);
      const unread = new Set([...broken, ...problems.filter(isError).map(({ path }) => path)]);
      const found = await sync(tx, world, { given, unread, seenBefore });
      if (unapplied.length) await retireDropped(tx, supplied);
      return { faults: found, notes };
    });
    for (const { id } of notes) deleteAuthorNote(home, id);
    unapplied = [];
    for (const { of, key, ...fault } of [...faults, ...warnings]) {
      problems.push({ ...fault, path: of.path ?? of.id, line: of.path ? await lineOf(home, of.path, key) : undefined });
    }
    for (const { task, error } of failed) {
      problems.push({
        path: `agents/${task.agent_id}`,
        severity: "error",
        message: `cannot be updated: ${messageOf(error)}`,
      });
    }
    const masked = secrets.mask(problems);
    await recordErrors(masked.filter(isError));
    return masked;
  });

  async function recordErrors(problems: Problem[]): Promise<void> {
    const errors = problems.map(({ path, line, message }) => ({ path, line: line ?? null, message }));
    if (isDeepStrictEqual(errors, await store.read(fileErrors.all))) return;
    await store.transact((tx) => fileErrors.replace(tx, errors));
  }

  return {
    reload,
    webhookSecret({ id, spec }) {
      const stored = spec.webhook?.secret;
      const secret = stored === MASK ? written.get(id) : stored;
      const expanded = secret && expandVariables(secret, env);
      return expanded && expanded !== MASK && !unsetVariable(expanded) ? expanded : undefined;
    },
  };
}
