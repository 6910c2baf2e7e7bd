/** A request for approval as a person sees it, and their answer. */
import { questionIn } from "../core/questions.ts";
import { spelledOut } from "../core/unseen.ts";
import type { ResultOf } from "../runtime/client.ts";
import { bold, dim, type Text, wrap, yellow } from "./terminal/text.ts";

export type Approval = ResultOf<"list_approvals">[number];

export type Answer = { approve: true; for_run: boolean; always?: boolean } | { approve: false; reason: string };

/**
 * All that would run, with nothing cut or hidden. Each row of a value is behind a bar, so that none can pass for
 * ATN's own words, and a row that only continues a long line has a dotted one.
 */
export function approvalLines({ id, agent, tool, input, hosts, why }: Approval, width: number): Text[] {
  const oneLine = (text: string) => spelledOut(text).replaceAll("\n", "\\n");
  const quoted = (text: string) =>
    spelledOut(text)
      .split("\n")
      .flatMap((line) => wrap(line, width - 4).map((row) => [dim("  │ "), row]));
  const { question, options = [] } = questionIn({ tool, input, why }) ?? {};
  if (question) {
    const choices = options.flatMap((option, index) => quoted(`${index + 1}. ${oneLine(option)}`));
    return [[yellow(`Question ${id}: `), bold(agent), " asks"], ...quoted(question), ...choices];
  }
  const isMapping = typeof input === "object" && input !== null && !Array.isArray(input);
  const fields = Object.entries(isMapping ? input : { input }).flatMap(([key, value]) => {
    const lines = spelledOut(typeof value === "string" ? value : JSON.stringify(value, null, 2)).split("\n");
    const rows = lines.flatMap((line) =>
      wrap(line, width - 4, { words: false }).map((row, index) => [dim(index ? "  ┆ " : "  │ "), row]),
    );
    return [dim(`  ${oneLine(key)}`), ...rows];
  });
  const wish = hosts ? `to reach ${hosts.join(", ")} with ${tool}` : `to use ${tool}`;
  return [
    [yellow(`Approval ${id}: `), bold(agent), ` asks ${oneLine(wish)}`],
    ...wrap(oneLine(why), width - 2).map((line) => dim(`  ${line}`)),
    ...fields,
  ];
}

export function answerIn(line: string): Answer | undefined {
  const text = line.trim();
  if (/^(y|yes)$/i.test(text)) return { approve: true, for_run: false };
  if (/^(w|workspace)$/i.test(text)) return { approve: true, for_run: false, always: true };
  if (/^(a|all|always)$/i.test(text)) return { approve: true, for_run: true };
  const no = /^(?:n|no)(?:$|[\s,.:]+)/i.exec(text);
  return no ? { approve: false, reason: text.slice(no[0].length) } : undefined;
}
