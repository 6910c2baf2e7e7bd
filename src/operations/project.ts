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
    name: z.string().min(1).max(1000).describe("With or without its /"),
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
