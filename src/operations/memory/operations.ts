/** The tool set `memory`, and the owner's view of it. What stems and searches is loaded on first use. */
import { resolve } from "node:path";
import { z } from "zod";
import { OWNER } from "../../core/definition.ts";
import { AtnError } from "../../core/errors.ts";
import { MOST_NOTE_CHARS, type Reach, type Reader, reachOf, SCOPES } from "../../core/memory.ts";
import { placeOf, storedPath } from "../../core/places.ts";
import type { Execution } from "../../core/records.ts";
import * as agents from "../../store/agents.ts";
import * as conversations from "../../store/conversations.ts";
import * as memories from "../../store/memories.ts";
import type { Tx } from "../../store/store.ts";
import { holdAll } from "../../store/trees.ts";
import { from, post } from "../../supervisor/post.ts";
import { AgentId, anyone, type Caller, Cwd, defineOperation, Label, ownerOnly, pageSize } from "../operation.ts";
import { folderOf, readerOf } from "./readers.ts";
import { hitsText, memoryView } from "./views.ts";

const Text = z
  .string()
  .trim()
  .min(1, "a note cannot be empty")
  .max(MOST_NOTE_CHARS, `a note holds up to ${MOST_NOTE_CHARS} characters`);
/** Models often quote a number. */
const NoteId = z.preprocess(
  (id) => (typeof id === "string" && /^\d+$/.test(id) ? Number(id) : id),
  z.number().int().min(1),
);
const Scope = z.enum(SCOPES);

/** What the owner gives in place of an execution. */
const Where = {
  agent_id: AgentId.optional().describe("The agent whose memory is meant. Default: `defaults.agent`"),
  cwd: Cwd.describe("The workspace whose memory is meant. Default: the agent's own"),
};
type Where = { agent_id?: string | undefined; cwd?: string | undefined };

function ownPlaceOnly(_: Tx, { execution }: Caller, { agent_id, cwd }: Where): void {
  if (execution && (agent_id ?? cwd) !== undefined)
    throw new AtnError("refused", "Only the owner may give agent_id or cwd.");
}

async function ownersReader(tx: Tx, { agent_id, cwd }: Where): Promise<Reader> {
  const agent = await agents.get(tx, agent_id ?? tx.settings.config.defaults.agent);
  const place = cwd === undefined ? placeOf(agent, null, tx.settings.home) : { root: cwd };
  return { is: "trusted", agent_id: agent.id, workspace: folderOf(tx, place) };
}

/** It looks for an agent only where the scope needs one. */
async function ownersReach(tx: Tx, scope: z.infer<typeof Scope>, where: Where): Promise<Reach> {
  const needsAgent = scope === "agent" || (scope === "workspace" && where.cwd === undefined);
  const workspace = storedPath(where.cwd ?? "/", tx.settings.home);
  return reachOf(needsAgent ? await ownersReader(tx, where) : { is: "trusted", agent_id: "", workspace }, scope);
}

const NewNote = z.strictObject({
  text: Text,
  scope: Scope.optional().describe("workspace (default); agent: you, anywhere; owner: every agent"),
  replaces: NoteId.optional().describe("The id of a note that this corrects"),
});

export const remember = defineOperation({
  description:
    "Save a short note for later conversations. Keep few: lasting preferences, decisions and facts that files do not " +
    "hold. If a note on the subject exists, replace it rather than add another.",
  input: NewNote.extend({
    ...Where,
    scope: Scope.optional().describe("Who sees the note. Default: `owner`, or the scope of the note that it replaces"),
  }),
  forModels: NewNote,
  route: "POST /memories",
  access: "write",
  allowed: ownPlaceOnly,
  async run(tx, { id: author, execution }, { text, scope, replaces, ...where }) {
    holdAll(tx);
    const notes = await import("./notes.ts");
    const reader = execution && (await readerOf(tx, execution));
    if (reader?.is === "guest" && !(await conversations.find(tx, reader.conversation)))
      throw new AtnError("refused", "A guest's notes are kept with their conversation, and this work has none.");
    const old = replaces === undefined ? undefined : await notes.remove(tx, replaces, reader);
    const {
      scope: kept,
      workspace,
      agent_id,
      conversation,
      untrusted,
    } = old && !scope
      ? old
      : reader
        ? reachOf(reader, scope ?? "workspace")
        : await ownersReach(tx, scope ?? "owner", where);
    const reach = { scope: kept, workspace, agent_id, conversation, untrusted };
    const [saved] = await notes.save(tx, [{ ...reach, text, author, created_at: tx.now }]);
    const { note, isNew } = saved as NonNullable<typeof saved>;
    if (execution && isNew && (note.scope === "agent" || note.scope === "owner"))
      await showToOwner(tx, execution, note);
    return memoryView(tx, note);
  },
  tell({ id, scope, untrusted }) {
    const limit = untrusted
      ? " This run has read untrusted text, so your other work is not given the note. To keep it for all, the owner can ask again in a later message, or after a reset if a webhook wrote here."
      : "";
    return `Saved as note ${id}, in the scope ${scope}.${limit}`;
  },
});

/** Such a note reaches other workspaces, so one repository could poison the rest with it. */
async function showToOwner(
  tx: Tx,
  execution: Execution,
  { id, text, scope, untrusted }: memories.StoredMemory,
): Promise<void> {
  const readers =
    scope === "owner" ? "every agent" : untrusted ? "its own work with untrusted text" : "itself, in every workspace";
  const content = `${execution.agent_id} saved a note for ${readers}. \`atn memory remove ${id}\` deletes it.\n\n${text}`;
  await post(tx, { ...from(execution), agent_id: OWNER, type: "info", priority: "normal", content });
}

const Question = z.strictObject({
  query: z.string(),
  limit: z.number().int().min(1).max(100).default(10),
});

export const recall = defineOperation({
  description: "Search your notes and past conversations by their words, best first.",
  input: Question.extend(Where),
  forModels: Question,
  route: "GET /recall",
  access: "read",
  allowed: ownPlaceOnly,
  async prepare(store, { execution }, { agent_id }, signal) {
    const { catchUp } = await import("./indexing.ts");
    await catchUp(store, execution?.agent_id ?? agent_id ?? store.settings.config.defaults.agent, signal);
  },
  async run(tx, { execution }, { query, limit, ...where }) {
    const { recall } = await import("./recall.ts");
    const reader = execution ? await readerOf(tx, execution) : await ownersReader(tx, where);
    return recall(tx, reader, execution, query, limit);
  },
  tell: hitsText,
});

export const forget = defineOperation({
  description: "Delete a note that no longer holds.",
  input: z.strictObject({ id: NoteId }),
  route: "DELETE /memories/:id",
  access: "write",
  allowed: anyone,
  async run(tx, { execution }, { id }) {
    const { remove } = await import("./notes.ts");
    await remove(tx, id, execution && (await readerOf(tx, execution)));
    return { removed: id };
  },
});

export const listMemories = defineOperation({
  description: "List the notes of every scope, newest first, or those that match a query, best first.",
  input: z.strictObject({
    query: z.string().optional(),
    limit: pageSize(100),
    before: z.number().int().optional().describe("The last id on the previous page"),
  }),
  route: "GET /memories",
  access: "read",
  allowed: ownerOnly,
  async run(tx, _, { query, limit, before }) {
    const found = query
      ? await (await import("./notes.ts")).matching(tx, query, limit, before)
      : await memories.page(tx, limit, before);
    return found.map((note) => memoryView(tx, note));
  },
});

/** A note as `list_memories` gives it. Only its text is needed. */
export const ExportedNote = z
  .object({
    text: Text,
    scope: z.enum([...SCOPES, "conversation"]).default("owner"),
    workspace: Cwd.nullable().describe("Needed for that scope, as agent_id and conversation are for theirs"),
    agent_id: AgentId.nullish(),
    conversation: Label.nullish(),
    untrusted: z.boolean().default(false),
    author: AgentId.default(OWNER),
    created_at: z.iso.datetime({ offset: true }).optional(),
  })
  .superRefine((note, context) => {
    const needed = (
      { workspace: "workspace", agent: "agent_id", conversation: "conversation", owner: "text" } as const
    )[note.scope];
    if (!note[needed])
      context.addIssue({ code: "custom", path: [needed], message: `the scope ${note.scope} needs one` });
    if (note.untrusted && note.scope !== "agent")
      context.addIssue({ code: "custom", path: ["scope"], message: "an untrusted note must have the scope agent" });
  });

export const MOST_IMPORTED = 100;

export const importMemories = defineOperation({
  description:
    "Add notes as list_memories gives them, with their authors and dates. Notes that are here already are skipped.",
  input: z.strictObject({ memories: z.array(ExportedNote).max(MOST_IMPORTED) }),
  route: "POST /memories/import",
  access: "write",
  allowed: ownerOnly,
  async run(tx, _, input) {
    const { save } = await import("./notes.ts");
    const notes: memories.NewMemory[] = [];
    const skipped: { text: string; why: string }[] = [];
    for (const given of input.memories) {
      const { text, author, created_at } = given;
      const reach = await importedReach(tx, given);
      if (typeof reach === "string") skipped.push({ text, why: reach });
      else notes.push({ ...reach, text, author, created_at: created_at ? Date.parse(created_at) : tx.now });
    }
    const added = (await save(tx, notes)).filter(({ isNew }) => isNew).length;
    return { added, present: notes.length - added, skipped };
  },
});

/** Returns why not, if the note's agent or guest is not in this home. */
async function importedReach(tx: Tx, note: z.output<typeof ExportedNote>): Promise<Reach | string> {
  const { scope, untrusted } = note;
  const agent_id = note.agent_id ?? "";
  if (scope === "conversation") {
    const found = await conversations.find(tx, note.conversation ?? "");
    if (!found?.guest) return `There is no guest's conversation ${note.conversation}.`;
    return reachOf({ is: "guest", agent_id, conversation: found.id }, "agent");
  }
  if (scope === "agent" && !(await agents.find(tx, agent_id))) return `There is no agent ${agent_id}.`;
  const workspace = storedPath(resolve(note.workspace ?? "/"), tx.settings.home);
  return reachOf({ is: untrusted ? "untrusted" : "trusted", agent_id, workspace }, scope);
}
