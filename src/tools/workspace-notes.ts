import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Workspace } from "../sandbox/workspace.ts";
import { readHead } from "./files.ts";
import { findSkills, type Skill } from "./skills.ts";
import { fitting, KB, sizeOf } from "./text.ts";

const AGENTS_MD_BYTES = 32 * KB;
const LISTING_CHARS = 16_000;

export interface WorkspaceNotes {
  agentsMd?: string;
  /** A line for each skill: `- name: description`. */
  skills?: string;
}

/** What an agent is told of its workspace. Every execution asks, so with nothing to tell it costs three system calls. */
export async function workspaceNotes(workspace: Workspace, home: string): Promise<WorkspaceNotes> {
  // An AGENTS.md that is refused or unreadable is as good as none.
  const agentsMd = await readAgentsMd(workspace).catch(() => undefined);
  const { skills } = await findSkills(workspace, home);
  return { agentsMd, skills: listing(skills) };
}

async function readAgentsMd(workspace: Workspace): Promise<string | undefined> {
  if (!existsSync(join(workspace.root, "AGENTS.md"))) return undefined;
  const { bytes, cut } = readHead(await workspace.readable("AGENTS.md"), AGENTS_MD_BYTES);
  const { decoderFor } = await import("./encoding.ts");
  const text = decoderFor(bytes).decode(bytes, { stream: cut }).trim();
  if (!cut) return text || undefined;
  return `${text}\n[Cut at ${sizeOf(AGENTS_MD_BYTES)}. Read the rest with read_file, offset=${text.split("\n").length}.]`;
}

function listing(skills: Skill[]): string | undefined {
  const described = skills.map(({ name, description }) => `- ${name}: ${description}`);
  const lines = fitting(described, LISTING_CHARS);
  const others = skills.slice(lines.length).map(({ name }) => name);
  if (others.length) lines.push(`[And ${others.length} more: ${fitting(others, LISTING_CHARS / 4).join(", ")}]`);
  return lines.join("\n") || undefined;
}
