import { z } from "zod";
import { AtnError } from "../core/errors.ts";
import { type Homes, projectOf } from "../project/project.ts";
import { findSkills } from "../project/skills.ts";
import { defineTool, type Tool } from "./tool.ts";
import { walk } from "./walk.ts";

const MOST_FILES = 50;

export function loadSkill(homes: Homes): Tool {
  return defineTool({
    name: "load_skill",
    description: "Get the instructions of a skill that you were told of, before a task that it fits.",
    input: z.object({ name: z.string().min(1) }),
    readOnly: true,
    async run({ name }, context) {
      const { items, faults } = await findSkills(projectOf(context.workspace, homes));
      const skills = items.filter(({ isForModels }) => isForModels);
      const skill = skills.find((skill) => skill.name === name);
      if (!skill) {
        const known = skills.map((skill) => skill.name).join(", ");
        const advice = known ? `The skills are: ${known}.` : "There are none, so go on without.";
        throw new AtnError("missing", `No skill is named "${name}". ${[advice, ...faults].join("\nUnusable: ")}`);
      }
      const files: string[] = [];
      // ATN may be installed where agents cannot read, and its own skills must still load.
      const folder = await context.workspace.readable(skill.folder).catch(() => undefined);
      for await (const { subpath, isFolder } of folder ? walk(folder, 4, context) : []) {
        if (!isFolder && subpath.toUpperCase() !== "SKILL.MD" && files.push(subpath) > MOST_FILES) break;
      }
      return [
        `Skill: ${skill.name}`,
        `Folder: ${skill.folder} (its relative paths start here)`,
        ...(skill.compatibility ? [`Needs: ${skill.compatibility}`] : []),
        ...(files.length ? [`Files: ${files.fill("…", MOST_FILES).join(", ")}`] : []),
        "",
        skill.instructions,
      ].join("\n");
    },
  });
}
