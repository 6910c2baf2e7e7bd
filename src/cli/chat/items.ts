/** The things that a chat shows, and the lines of each. */
import type { ToolResult } from "../../core/conversation.ts";
import { OWNER } from "../../core/definition.ts";
import { HOOK_FAILED } from "../../core/hooks.ts";
import type { Notice } from "../../core/records.ts";
import { messageText } from "../../core/render.ts";
import type { InboxMessage } from "../../core/transcript.ts";
import { type WorktreeReport, worktreeText } from "../../core/worktree-report.ts";
import { callText, count } from "../terminal/format.ts";
import { bold, cyan, dim, fit, green, red, type Text, widthOf, wrap, yellow } from "../terminal/text.ts";
import { changeCounts, type Hunk, hunkLines, hunksIn, hunksOf } from "./diff.ts";

export interface CallItem {
  is: "call";
  id: string;
  name: string;
  /** As the model wrote it, which may not parse. */
  input: string;
  state?: "running" | "stopped";
  result?: ToolResult;
}

export type Item =
  | CallItem
  | { is: "message"; message: InboxMessage }
  /** The user's message, until its reader has got to it. */
  | { is: "unread"; text: string }
  | { is: "text" | "thinking"; text: string; isWriting?: boolean }
  | { is: "output"; title: string; text: string }
  /** One file's part of a unified diff. */
  | { is: "patch"; path: string; change: string; text: string }
  /** ATN's own words. */
  | { is: "lines"; lines: Text[] }
  /** Laid out anew for each width, and never shortened. */
  | { is: "drawing"; draw(width: number): Text[] };

export interface Layout {
  width: number;
  isWhole: boolean;
}

/** How many rows are shown of each, until the user asks for the whole. */
const ROWS = { command: 4, output: 5, failure: 10, diff: 24, patch: 200, other: 3, task: 12 };

/** What these give is for the model, and a count of its lines says enough. */
const READS = ["read_file", "list_directory", "search_files", "web_fetch", "load_skill"];

function fieldsOf(input: string): Record<string, unknown> {
  try {
    return Object(JSON.parse(input));
  } catch {
    return {};
  }
}

/** A message without the text that a skill or a command file added to it. */
export function typedPart(message: string): string {
  return message.startsWith("/") ? (message.split("\n<command-text>")[0] as string).trimEnd() : message;
}

/** A model's text is left to the Markdown renderer. */
export function itemLines(item: Item, layout: Layout): Text[] {
  const { width } = layout;
  switch (item.is) {
    case "call":
      return callLines(item, layout);
    case "message":
      return messageLines(item.message, layout);
    case "unread": {
      const rows = wrap(typedPart(item.text), width - 2).map((row, index) => dim(`${index ? " " : "›"} ${row}`));
      return first(rows, ROWS.task, layout);
    }
    case "text":
      return wrap(item.text, width);
    case "thinking": {
      const rows = wrap(item.text.trim(), width - 2).map((row) => dim(`  ${row}`));
      if (layout.isWhole) return [dim("thinking"), ...rows];
      return item.isWriting
        ? [dim("thinking"), ...rows.slice(-ROWS.other)]
        : [fit(dim(`thinking: ${item.text.trim().slice(0, 1000)}`), width)];
    }
    case "output":
      return [cyan(item.title), ...first(barred(item.text, width), ROWS.output, layout)];
    case "patch": {
      const hunks = hunksIn(item.text);
      // With no hunk, its header says why: the file is binary, or only its mode changed.
      const rows = hunks.length ? hunkLines(hunks, width) : barred(item.text.replace(/^.*\n/, ""), width);
      return [[bold(item.path), changeCounts(hunks), dim(` · ${item.change}`)], ...first(rows, ROWS.patch, layout)];
    }
    case "lines":
      return item.lines;
    case "drawing":
      return item.draw(width);
  }
}

function messageLines(message: InboxMessage, layout: Layout): Text[] {
  const { source, kind, data, attachments = [] } = message;
  const text = [messageText(message), ...attachments.map(({ name }) => `[Attached: ${name}]`)].join("\n");
  if (source === OWNER) {
    const rows = wrap(layout.isWhole ? text : typedPart(text), layout.width - 2).map((row, index) => [
      index ? "  " : cyan("› "),
      bold(row),
    ]);
    return first(rows, ROWS.task, layout);
  }
  if (kind !== "notice")
    return [
      (message.type === "alert" ? red : cyan)(`← from ${source}`),
      ...first(barred(text, layout.width), ROWS.task, layout),
    ];
  const { status, branch } = Object(data) as Partial<Notice>;
  const hasFailed = status !== "completed";
  return [
    hasFailed ? red(`✗ ${source} ${status === "killed" ? "was stopped" : "failed"}`) : cyan(`← ${source} is done`),
    ...first(barred(text, layout.width), hasFailed ? ROWS.failure : ROWS.other, layout),
    ...(branch ? first(barred(worktreeText(data as WorktreeReport), layout.width), ROWS.other, layout) : []),
  ];
}

function callLines(call: CallItem, layout: Layout): Text[] {
  const at = call.result?.text.indexOf(HOOK_FAILED) ?? -1;
  if (!call.result || at < 0) return ownLines(call, layout);
  const { text } = call.result;
  return [
    ...ownLines({ ...call, result: { ...call.result, text: text.slice(0, at).trimEnd() } }, layout),
    ...first(barred(text.slice(at), layout.width, red), ROWS.failure, layout),
  ];
}

function ownLines(call: CallItem, layout: Layout): Text[] {
  const { name, input, result, state } = call;
  const { width, isWhole } = layout;
  const fields = fieldsOf(input);
  const sign = result
    ? result.is_error
      ? red("✗")
      : green("✓")
    : state === "running"
      ? cyan("●")
      : dim(state ? "■" : "○");
  const title = [sign, " ", result?.is_error ? red(name) : bold(name), " "];
  const heading = (note?: Text) => [fit([title, callText("", input)], width - widthOf(note)), note];
  const output = barred(result?.text ?? "", width, result?.is_error ? red : dim);

  if (name === "bash" && typeof fields.command === "string") {
    const command = wrap(fields.command, width - widthOf(title), { words: false });
    return [
      ...first(
        command.map((row, index) => [index ? " ".repeat(widthOf(title)) : title, row]),
        ROWS.command,
        layout,
      ),
      ...last(output, result?.is_error ? ROWS.failure : ROWS.output, layout),
    ];
  }
  const whole = isWhole ? wrap(input, width - 2, { words: false }).map((row) => dim(`  ${row}`)) : [];
  if (!result) return [heading(state === "stopped" && yellow(" · stopped")), ...whole];
  if (result.is_error) return [heading(), ...whole, ...first(output, ROWS.failure, layout)];

  const change = changeOf(name, fields, result);
  if (change) {
    const { hunks, isNumbered = true, note } = change;
    return [
      heading([changeCounts(hunks), note && dim(` · ${note}`)]),
      ...first(hunkLines(hunks, width, { isNumbered }), ROWS.diff, layout),
    ];
  }
  if (isWhole) return [heading(), ...whole, ...output];
  if (READS.includes(name)) return [heading(dim(` · ${count(result.text.split("\n").length, "line")}`))];
  if (name === "create_agent") return [heading(dim(` → ${fieldsOf(result.text).agent_id}`))];
  return [heading(), ...first(output, ROWS.other, layout)];
}

function changeOf(
  name: string,
  { content, old_string, new_string }: Record<string, unknown>,
  { text, replaced }: ToolResult,
): { hunks: Hunk[]; isNumbered?: boolean; note?: string | undefined } | undefined {
  if (name === "write_file" && typeof content === "string") {
    if (text.startsWith("Created")) return { hunks: hunksOf("", content), note: "new file" };
    const [old, now] = [replaced ?? "", content].map((each) => each.replaceAll("\r\n", "\n")) as [string, string];
    return { hunks: hunksOf(old, now), note: replaced === undefined ? "replaced; /diff has the change" : undefined };
  }
  if (name !== "edit_file" || typeof old_string !== "string" || typeof new_string !== "string") return undefined;
  // The result has the numbered lines around the edit, which give the diff its context.
  const excerpt = [...text.matchAll(/^(\d+)\t(.*)$/gm)];
  const start = Number(excerpt[0]?.[1] ?? 1);
  const after = `${excerpt.map(([, , line]) => line).join("\n")}\n`;
  const places = / in (\d+ places)\. The first:\n/.exec(text)?.[1];
  const [above, below, ...more] = after.split(new_string);
  if (new_string && below !== undefined && !more.length)
    return { hunks: hunksOf(above + old_string + below, after, start), note: places };
  // The excerpt begins two lines above the edit, unless the file begins first.
  return { hunks: hunksOf(old_string, new_string, start + 2), isNumbered: start > 1, note: places };
}

/** Behind a bar, so that a tool's or an agent's words cannot pass for ATN's. */
function barred(text: string, width: number, bar = dim): Text[] {
  return text.trim() ? wrap(text.trimEnd(), width - 4).map((row) => [bar("  │ "), bar === dim ? dim(row) : row]) : [];
}

const hiddenRows = (rows: number) => dim(`  … ${count(rows, "more line")} (Ctrl-O)`);

function first(rows: Text[], most: number, { isWhole }: Layout): Text[] {
  return isWhole || rows.length <= most + 1 ? rows : [...rows.slice(0, most), hiddenRows(rows.length - most)];
}

function last(rows: Text[], most: number, { isWhole }: Layout): Text[] {
  return isWhole || rows.length <= most + 1 ? rows : [hiddenRows(rows.length - most), ...rows.slice(-most)];
}
