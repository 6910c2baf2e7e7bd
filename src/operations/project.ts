/** A project's own set-up, as the owner uses it. */
import { z } from "zod";
import { checkSize } from "../core/message-size.ts";
import { Cwd, defineHostOperation } from "./operation.ts";

const InFolder = z.strictObject({ cwd: Cwd.unwrap().describe("A folder of the project") });

export const listCommands = defineHostOperation({
  description: "List the skills and command files that can be run in a folder, and the files that cannot be used.",
  input: InFolder,
  route: "GET /commands",
  async run(host, { cwd }) {
    const { findCommands } = await import("../project/commands.ts");
    const { items, faults } = await findCommands(host.projectAt(cwd));
    return { commands: items.map(({ name, description, kind }) => ({ name, description, kind })), problems: faults };
  },
});

export const expandCommand = defineHostOperation({
  description: "Get the message that runs a skill or a command file. It sends nothing, and runs no shell.",
  input: InFolder.extend({
    name: z.string().min(1).max(1000).describe("The command's name, with or without its /"),
    arguments: z.string().max(100_000).default("").describe("What was typed after the name"),
  }),
  route: "POST /commands/expand",
  async run(host, input) {
    const { commandMessage, commandNamed, findCommands } = await import("../project/commands.ts");
    const command = commandNamed(await findCommands(host.projectAt(input.cwd)), input.name.replace(/^\//, ""));
    // Checked first, since a file may repeat the arguments many times.
    checkSize("The command", command.instructions.split("$").length * input.arguments.length);
    return { message: commandMessage(command, input.arguments.trim()) };
  },
});

export const getTrust = defineHostOperation({
  description: "Show what the .mcp.json files for work in a folder would start, and whether each is trusted.",
  input: InFolder,
  route: "GET /trust",
  run: ({ projects }, { cwd }) => projects.review(cwd),
});

export const trustProject = defineHostOperation({
  description: "Let a folder's .mcp.json start programs outside the sandbox. Show the owner get_trust's answer first.",
  input: z.strictObject({
    folder: Cwd.unwrap().describe("As get_trust gave it"),
    digest: z.string().min(1).describe("As get_trust gave it"),
  }),
  route: "POST /trust",
  run: async ({ projects }, { folder, digest }) => ({ connectors: await projects.trust(folder, digest) }),
});

export const distrustProject = defineHostOperation({
  description: "Stop trusting the .mcp.json files for work in a folder, and end their servers.",
  input: InFolder,
  route: "POST /trust/revoke",
  run: async ({ projects }, { cwd }) => ({ folders: await projects.distrust(cwd) }),
});
