import { agentIdOf } from "../../core/lifecycle.ts";
import { messageText } from "../../core/render.ts";
import { outputText } from "../../core/text.ts";
import type { ResultOf } from "../../runtime/client.ts";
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
  execution?: string,
): Promise<void> {
  const session = await open();
  const execution_id = execution?.replace(/^@?(\d+)$/, `${agent_id}@$1`);
  const read = (limit: number, last?: Entry) =>
    session.call("get_transcript", { agent_id, execution_id, limit, after: last?.id ?? 0 });
  let current: string | undefined;
  for await (const page of pages(read, { size: PAGE })) {
    signal.throwIfAborted();
    const lines = (out.json ? [] : page).flatMap((entry) => {
      const heading = entry.execution_id !== current && dim(`── ${entry.execution_id} · ${localTime(entry.at)} ──`);
      current = entry.execution_id;
      return [heading, ...entryLines(entry, out.width), ""];
    });
    await out.printMore(page, lines);
  }
  await out.printMore([], current ? [] : [`${agent_id} has no transcript yet.`]);
}

function entryLines(entry: Entry, width: number): Text[] {
  const block = (heading: Text, text: string) => [heading, ...(text.trim() ? indented(text.trimEnd(), width) : [])];
  const aside = (heading: string, text: string) => [
    dim(heading),
    ...wrap(text.trimEnd(), width - 2).map((line) => dim(`  ${line}`)),
  ];
  switch (entry.kind) {
    case "message": {
      const { source, kind, type, content, data } = entry.message;
      const extra = content && kind === "post" && data !== null ? `\n${JSON.stringify(data)}` : "";
      return block([cyan(source), dim(` · ${kind === "post" ? type : kind}`)], messageText(entry.message) + extra);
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
