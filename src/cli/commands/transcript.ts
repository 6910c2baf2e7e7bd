import { agentIdOf } from "../../core/lifecycle.ts";
import { messageText } from "../../core/render.ts";
import { outputText } from "../../core/text.ts";
import type { Client, ResultOf } from "../../runtime/client.ts";
import type { Cli } from "../cli.ts";
import { stepText } from "../events.ts";
import { pages } from "../pages.ts";
import { count, localTime, spent } from "../terminal/format.ts";
import { indented } from "../terminal/table.ts";
import { bold, cyan, dim, red, type Text, wrap } from "../terminal/text.ts";

type Entry = ResultOf<"get_transcript">[number];

/** Entries can be large, so few are held at once. */
const PAGE = 200;

export default async function transcript(
  { open, out, signal }: Cli,
  agent_id: string,
  execution: string | undefined,
  { conversation, system }: { conversation?: string; system?: boolean },
): Promise<void> {
  const session = await open();
  const execution_id = execution?.replace(/^@?(\d+)$/, `${agent_id}@$1`);
  const read = (limit: number, last?: Entry) =>
    session.call("get_transcript", { agent_id, execution_id, conversation, limit, after: last?.id ?? 0 });
  if (system) {
    const [last] = await session.call("get_transcript", { agent_id, execution_id, conversation, limit: 1 });
    return printSetup(out, session, execution_id ?? last?.execution_id, agent_id);
  }

  let current: string | undefined;
  for await (const page of pages(read, { size: PAGE })) {
    signal.throwIfAborted();
    const lines = (out.json ? [] : page).flatMap((entry) => {
      const about = [entry.execution_id, entry.conversation.includes("#") && entry.conversation, localTime(entry.at)];
      const heading = entry.execution_id !== current && dim(`── ${about.filter(Boolean).join(" · ")} ──`);
      current = entry.execution_id;
      return [heading, ...entryLines(entry, out.width), ""];
    });
    await out.printMore(page, lines);
  }
  await out.printMore([], current ? [] : [`${agent_id} has no transcript yet.`]);
}

async function printSetup(
  out: Cli["out"],
  client: Client,
  execution_id: string | undefined,
  agent: string,
): Promise<void> {
  const setups = execution_id ? await client.call("get_setup", { execution_id }) : [];
  const lines = setups.flatMap(({ conversation, system, tools }) => [
    dim(`── ${execution_id} · ${conversation} ──`),
    cyan("system"),
    ...indented(system || "(none)", out.width),
    "",
    ...tools.flatMap(({ name, description, input_schema }) => [
      [cyan("tool "), bold(name)],
      ...indented(description, out.width),
      ...wrap(JSON.stringify(input_schema), out.width - 2).map((line) => dim(`  ${line}`)),
      "",
    ]),
  ]);
  out.print(setups, setups.length ? lines : [`No system text is on record for ${execution_id ?? agent}.`]);
}

function entryLines(entry: Entry, width: number): Text[] {
  const block = (heading: Text, text: string) => [heading, ...(text.trim() ? indented(text.trimEnd(), width) : [])];
  const aside = (heading: string, text: string) => [
    dim(heading),
    ...wrap(text.trimEnd(), width - 2).map((line) => dim(`  ${line}`)),
  ];
  switch (entry.kind) {
    case "message": {
      const { source, kind, type, content, data, guest, attachments = [] } = entry.message;
      const files = attachments.map(({ name }) => `\n[Attached: ${name}]`).join("");
      const extra = content && kind === "post" && data !== null ? `\n${JSON.stringify(data)}` : "";
      return block(
        [cyan(guest === undefined ? source : `${guest} (guest)`), dim(` · ${kind === "post" ? type : kind}`)],
        (messageText(entry.message) + extra + files).replace(/^\n/, ""),
      );
    }
    case "prompt":
      return block(cyan("prompt"), entry.text);
    case "note":
      return aside("ATN", entry.text);
    case "summary":
      return aside("ATN · the earlier conversation, compacted", entry.text);
    case "step":
      return block(cyan(stepText(entry)), outputText(entry.output));
    case "result": {
      const { name, is_error, text, images = [] } = entry.result;
      const pictures = images.length ? `\n[${count(images.length, "image")}]` : "";
      return block(is_error ? red(`← ${name} failed`) : dim(`← ${name}`), text + pictures);
    }
    case "reply": {
      const cost = spent({ total_tokens: entry.tokens.input + entry.tokens.output, cost_usd: entry.cost_usd ?? 0 });
      const parts = entry.parts.flatMap((part): Text[] => {
        if (part.type === "call") return indented(`→ ${part.name} ${part.input}`, width);
        return part.type === "thinking" ? aside("  thinking", part.text) : indented(part.text.trimEnd(), width);
      });
      return [[bold(agentIdOf(entry.execution_id)), dim(` · ${entry.model} · ${cost}`)], ...parts];
    }
  }
}
