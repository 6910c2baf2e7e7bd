import { stripVTControlCharacters } from "node:util";
import { expect, it } from "vitest";
import { HOOK_FAILED } from "../../core/hooks.ts";
import { createSecrets } from "../../core/secrets.ts";
import { paint, widthOf } from "../terminal/text.ts";
import { itemLines } from "./items.ts";
import { statusLine } from "./status.ts";
import { createTheme } from "./theme.ts";
import { createTranscript } from "./transcript.ts";

const call = (name, input, text, more = {}) => ({
  is: "call",
  id: "1",
  name,
  input: typeof input === "string" ? input : JSON.stringify(input),
  result: { call_id: "1", name, text, is_error: false, ...more },
});
const shown = (item, width = 80) => itemLines(item, { width, isWhole: false }).map((line) => paint(line));

it("lets no escape sequence or secret through, and no row past the edge, whatever a model or a tool says", () => {
  const nasty = `\x1b]52;c;AAAA\x07\x1b[2J\x9b2J\u202e\r hunter2-is-my-password [a](https://x.test/\x1b\\) ${"日本語\t".repeat(40)}`;
  const items = [
    { is: "text", text: `${nasty}\n\n\`\`\`\n${nasty}\n\`\`\`` },
    { is: "text", text: "> ".repeat(5000) },
    { is: "thinking", text: nasty },
    { is: "unread", text: nasty },
    { is: "lines", lines: [nasty] },
    { is: "patch", path: nasty, change: "added", text: `diff\n@@ -0,0 +1,1 @@\n+${nasty}\n` },
    { is: "message", message: { source: "boss.1", kind: "notice", content: "", data: { error: nasty } } },
    call("bash", { command: nasty }, nasty),
    call("write_file", { path: nasty, content: nasty }, "Created"),
    call(nasty, `{${nasty}`, nasty, { is_error: true }),
  ];
  const theme = createTheme(false, createSecrets(["hunter2-is-my-password"]).mask);
  const transcript = createTranscript(theme, () => items);
  for (const width of [20, 80, 200]) {
    transcript.toggleAll();
    for (const row of transcript.render(width)) {
      expect(row.replaceAll("\x1b[0m", "")).not.toMatch(/[\p{Cc}\u202e]|hunter2/u);
      expect(widthOf(row), row).toBeLessThanOrEqual(width);
    }
  }
});

it("colours a code block, and changes none of its text", () => {
  const code = ["/* <b> &amp;", "   more */", "const a = `x < 2` + '\"';"];
  const draw = (language) =>
    createTheme(true, createSecrets([]).mask)
      .markdown()([`~~~${language}`, ...code, "~~~"].join("\n"), 80)
      .slice(1, -1);
  expect(draw("ts").map(stripVTControlCharacters)).toEqual(code);
  expect(draw("ts")[2]).toContain("\x1b[35mconst\x1b[39m");
  expect(draw("no-such-language")).toEqual(code);
});

it("shows a write over a file as the difference, whatever its line ends", () => {
  const write = call("write_file", { path: "a", content: "one\n3\n" }, "Replaced a", { replaced: "one\r\n2\r\n" });
  expect(shown(write)).toEqual(["✓ write_file a +1 -1", "  1   one", "  2 - 2", "  2 + 3"]);
});

it("shows a hook's failure beneath the diff of the edit that it followed", () => {
  const edit = { path: "a", old_string: "x", new_string: "y" };
  const lines = shown(call("edit_file", edit, `Edited a:\n7\ty\n\n${HOOK_FAILED} lint\n1\tbad`));
  expect(lines).toEqual(["✓ edit_file a +1 -1", "  7 - x", "  7 + y", `  │ ${HOOK_FAILED} lint`, "  │ 1    bad"]);
});

it("keeps the context and the cost in view in a narrow window", () => {
  const status = {
    agent: "orchestrator.12.3",
    isPlanning: false,
    model: "anthropic:a-long-name",
    contextTokens: 50_000,
    contextWindow: 200_000,
    spent: { total_tokens: 1, cost_usd: 1.5 },
    hints: ["Esc interrupts"],
  };
  expect(paint(statusLine(status, 40))).toBe("orchestrato… context 50.0k (25%) · $1.50");
});
