/** The rules of memory: which notes and conversations a piece of work can reach, and how a model is shown a note. */
import { OWNER } from "./definition.ts";
import { fingerprint } from "./text.ts";

export const SCOPES = ["workspace", "agent", "owner"] as const;
export const MOST_NOTE_CHARS = 4000;

/** Who can read a note. Only work for a guest writes in the scope `conversation`. */
export interface Reach {
  scope: (typeof SCOPES)[number] | "conversation";
  /** Relative to the home, if it is inside it. */
  workspace: string | null;
  agent_id: string | null;
  conversation: string | null;
  /** A webhook had a part in it, so only such work is given it. */
  untrusted: boolean;
}

/** A note, which is called a memory in the code since ATN's own words to a model are notes too. */
export interface Memory extends Reach {
  id: number;
  text: string;
  /** An agent's id, or the owner's. */
  author: string;
  created_at: number;
}

/** The work that reads or writes. A guest's conversation is the one in which the guest writes. */
export type Reader =
  | { is: "trusted" | "untrusted"; agent_id: string; workspace: string }
  | { is: "guest"; agent_id: string; conversation: string };

const NOWHERE = { workspace: null, agent_id: null, conversation: null, untrusted: false };

/** Where a note goes. Work that a stranger had a part in has one place, whatever it asks for. */
export function reachOf(reader: Reader, scope: (typeof SCOPES)[number]): Reach {
  const { agent_id } = reader;
  if (reader.is === "guest") return { ...NOWHERE, scope: "conversation", conversation: reader.conversation };
  if (reader.is === "untrusted") return { ...NOWHERE, scope: "agent", agent_id, untrusted: true };
  if (scope === "workspace") return { ...NOWHERE, scope, workspace: reader.workspace };
  return scope === "agent" ? { ...NOWHERE, scope, agent_id } : { ...NOWHERE, scope };
}

/** A shelf names all that has the same readers. The index keeps shelves apart, so a search meets no other's words. */
const shelf = (...key: unknown[]) => fingerprint(key).slice(0, 16);

/** The owner's own searches cover every note. */
export const ALL_NOTES = "all notes";

export function noteShelf({ scope, workspace, agent_id, conversation, untrusted }: Reach): string {
  return shelf(scope, workspace, agent_id, conversation, untrusted);
}

export function writableShelves(reader: Reader): string[] {
  return [...new Set(SCOPES.map((scope) => noteShelf(reachOf(reader, scope))))];
}

export function readableShelves(reader: Reader): string[] {
  const own = writableShelves(reader);
  return reader.is === "untrusted" ? [...own, noteShelf(reachOf({ ...reader, is: "trusted" }, "agent"))] : own;
}

/** Where the words of this work's conversation are indexed, and where it can recall those of others. */
export function conversationShelf(reader: Reader): string {
  return reader.is === "guest"
    ? shelf("guest", reader.conversation)
    : shelf(reader.is, reader.agent_id, reader.workspace);
}

/** The day in the owner's time zone. */
export function dayOf(time: number | string): string {
  const date = new Date(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}

type Shown = Pick<Memory, "id" | "text" | "scope" | "author" | "untrusted"> & { created_at: number | string };

/** Every line is marked, so that a note cannot end its quotation and go on under another's name. */
export function quoted({ id, text, scope, author, untrusted, created_at }: Shown): string {
  const by = author === OWNER ? `the owner (${OWNER})` : author;
  const marks = [dayOf(created_at), `scope ${scope}`, ...(untrusted ? ["untrusted"] : [])];
  return `[Note ${id} by ${by}, ${marks.join(", ")}]\n${text.replace(/^/gm, "> ")}`;
}
