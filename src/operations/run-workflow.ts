import { z } from "zod";
import { AtnError } from "../core/errors.ts";
import { SCRIPT_NAME, syntaxErrorIn } from "../definitions/script-syntax.ts";
import { createAgent } from "./create-agent.ts";
import { anyone, defineOperation, Label, perform } from "./operation.ts";

export const runWorkflow = defineOperation({
  description:
    "Run a script that starts agents. It beats create_agent for over ten children, loops or stages: only what it " +
    "returns comes to you, as a message. The skill `workflows` has more.",
  input: z.strictObject({
    source: z
      .string()
      .min(1)
      .describe(
        "Body of an async JavaScript function, with only `input`, `agent(prompt, {create_agent's fields})` for a " +
          "child's answer, `map(items, fn, {concurrency})` and `log(text)`",
      ),
    input: z.unknown().optional(),
    name: Label.optional(),
  }),
  route: "POST /workflows",
  access: "write",
  allowed: anyone,
  async run(tx, caller, { source, input, name = "workflow" }) {
    const fault = SCRIPT_NAME.test(source) ? "give the script itself, not a file's name" : syntaxErrorIn(source);
    if (fault) throw new AtnError("invalid", `source: ${fault}`);
    const spec = { name, prompt: name, steps: [{ type: "code", config: { source } }] };
    return perform(tx, createAgent, { ...caller, data: input }, spec);
  },
});
