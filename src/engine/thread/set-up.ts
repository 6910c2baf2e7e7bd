/** What an agent is told of a project's own set-up: its instructions, skills and agent types. */
import { callsOf, type ToolCall } from "../../core/conversation.ts";
import { findTypes } from "../../project/agent-types.ts";
import { homeInstructions, instructionsAbove, projectInstructions } from "../../project/instructions.ts";
import { listing } from "../../project/listing.ts";
import { projectOf } from "../../project/project.ts";
import { findSkills } from "../../project/skills.ts";
import type { Workspace } from "../../sandbox/workspace.ts";
import { prompt } from "../../system/package.ts";
import { perTick } from "../../system/per-tick.ts";
import type { WorkerContext } from "../context.ts";
import { inputOf } from "../tools/arguments.ts";
import type { Toolbox } from "../tools/toolbox.ts";
import type { Notes } from "./notes.ts";
import type { Thread } from "./thread.ts";

const FILE_TOOLS = ["read_file", "write_file", "edit_file", "list_directory", "search_files"];
const MOST_PATHS = 30;

const looks = perTick<Promise<Notes>>();

/** Agents with the same `view` see the same files. */
export function setUpNotes(
  { store, execution }: WorkerContext,
  toolbox: Toolbox,
  workspace: Workspace,
  view: string,
  listens: boolean,
): Promise<Notes> {
  const usesFiles = toolbox.has("bash") || FILE_TOOLS.some((name) => toolbox.has(name));
  // A guest could ask the model to repeat the owner's own notes.
  const hearsOwner = (listens || usesFiles) && execution.provenance.guest === undefined;
  const [hasSkills, hasTypes] = [toolbox.has("load_skill"), toolbox.has("create_agent")];
  return looks([view, usesFiles, hearsOwner, hasSkills, hasTypes].join(), async () => {
    const project = projectOf(workspace, store.settings);
    const skills = hasSkills ? (await findSkills(project, { builtIn: false })).items : [];
    const types = hasTypes ? (await findTypes(project)).items : [];
    return {
      home_agents_md: hearsOwner ? await homeInstructions(project.home) : undefined,
      ...(usesFiles && (await projectInstructions(project))),
      skills: titled("skills", listing(skills.filter(({ isForModels }) => isForModels))),
      agent_types: titled("agent-types", listing(types)),
    };
  });
}

const titled = (title: string, lines: string | undefined) => lines && `${prompt(title)}\n\n${lines}`;

/** The instructions for the folders that the last reply's calls went into. They follow from the thread, so a crash loses none. */
export async function notesOnFilesUsed({ store }: WorkerContext, workspace: Workspace, thread: Thread): Promise<Notes> {
  const paths = new Set(callsOf(thread.reply?.body.parts ?? []).flatMap(pathsIn));
  return paths.size ? instructionsAbove(projectOf(workspace, store.settings), [...paths]) : {};
}

function pathsIn(call: ToolCall): string[] {
  if (call.name !== "bash" && !FILE_TOOLS.includes(call.name)) return [];
  const { path, command } = Object(inputOf(call));
  if (call.name !== "bash") return typeof path === "string" ? [path] : [];
  // Which files a command used is not known, so each of its words that could be a path counts.
  const words = String(command).split(/[\s"'`;&|<>()=]+/, 1000);
  return words.filter((word, index) => word.includes("/") || words[index - 1] === "cd").slice(0, MOST_PATHS);
}
