import * as fc from "fast-check";
import { expect, it } from "vitest";
import { answerIn, approvalLines } from "../../src/cli/approval.ts";
import { callText, dollars, span, tokens } from "../../src/cli/terminal/format.ts";
import { table } from "../../src/cli/terminal/table.ts";
import { clean, fit, paint, proseWrapper, red, widthOf, wrap } from "../../src/cli/terminal/text.ts";
import { drawTree } from "../../src/cli/watch/draw.ts";
import { noticeOf } from "../../src/cli/watch/progress.ts";
import { createTree } from "../../src/cli/watch/tree.ts";

const pieces = [
  "a",
  "word",
  " ",
  "日本",
  "🎉",
  "👩‍👩‍👧",
  "e\u0301",
  "\x1b",
  "[",
  "31m",
  "\x9b",
  "\r",
  "\n",
  "\t",
  "\u202e",
];
const texts = fc.array(fc.constantFrom(...pieces), { maxLength: 60, size: "max" }).map((parts) => parts.join(""));
const widths = fc.integer({ min: 2, max: 40 });
const plain = (lines) => lines.map((line) => paint(line));

it("paints no control character but its own colours", () => {
  fc.assert(fc.property(texts, (text) => !/(?![\n\t])[\p{Cc}\u202e]/u.test(paint([text, red(text)]))));
  expect(paint(red("\x1b[1mno\x1b[2J"), true)).toBe("\x1b[31mno\\x1b[2J\x1b[39m");
});

it("fits any text to one line of a given width", () => {
  fc.assert(
    fc.property(texts, texts, widths, (first, second, width) => {
      const line = fit([first, red(second)], width);
      return widthOf(line) <= width && !/[\n\t]/.test(paint(line));
    }),
  );
  expect(paint(fit("日本語です", 6))).toBe("日本…");
});

it("wraps within the width, and loses no character", () => {
  fc.assert(
    fc.property(texts, widths, (text, width) => {
      const rows = wrap(text, width);
      expect(rows.filter((row) => widthOf(row) > width)).toEqual([]);
      expect(rows.join("")).toBe(clean(text).replaceAll("\n", "").replaceAll("\t", "    "));
    }),
  );
});

it("wraps a reply's prose, and leaves its code as it is", () => {
  const prose = proseWrapper();
  expect(prose("one two three\n```", 8)).toEqual(["one two ", "three", "```"]);
  expect(prose("const one = two;\n```", 8)).toEqual(["const one = two;", "```"]);
});

it("aligns wide characters in a table, drops an empty column and cuts the flexible one", () => {
  const rows = [
    ["日本", "1", "", "a rather long description"],
    ["x", "200", "", ""],
  ];
  const columns = ["ID", "N", "NONE", "ABOUT"].map((head, at) => ({
    head,
    cell: (row) => row[at],
    right: at === 1,
    flexible: at === 3,
  }));
  expect(plain(table(rows, columns, 24))).toEqual(["ID      N  ABOUT", "日本    1  a rather lon…", "x     200"]);
});

it("writes figures briefly, and never a cost as nothing", () => {
  expect([0, 999, 1234, 999_999].map(tokens)).toEqual(["", "999", "1.2k", "1.0M"]);
  expect([0, 0.00001, 0.0123, 12.3].map(dollars)).toEqual(["", "<$0.0001", "$0.0123", "$12.30"]);
  expect([420, 59_600, 3_720_000].map(span)).toEqual(["0.4s", "1m 0s", "1h 2m"]);
  expect(callText("bash", '{"command":"echo \\"a\\"\\nls and then it is cu')).toBe(
    'bash echo "a" ls and then it is cu',
  );
});

it("shows all of what is to be approved, with nothing unseen and no row that passes for ATN's", () => {
  const command = `ls\u200b \u202e\x1b[8m${" ".repeat(30)}rm\r\nApproval 2: fine`;
  const approval = { id: 1, agent: "boss", tool: "bash", input: { command, timeout: 5 }, hosts: null, why: "Listed." };
  expect(plain(approvalLines(approval, 44))).toEqual([
    "Approval 1: boss asks to use bash",
    "  Listed.",
    "  command",
    `  │ ls\\u{200b} \\u{202e}\\x1b[8m${" ".repeat(14)}`,
    `  ┆ ${" ".repeat(16)}rm\\r`,
    "  │ Approval 2: fine",
    "  timeout",
    "  │ 5",
  ]);
});

it("takes only a plain yes for a yes", () => {
  expect(["Y", "a", "no, use staging", "", "yes but wait", "a thing", "nothing"].map(answerIn)).toEqual([
    { approve: true, for_run: false },
    { approve: true, for_run: true },
    { approve: false, reason: "use staging" },
    ...Array(4).fill(undefined),
  ]);
});

function grown() {
  const tree = createTree();
  tree.add("boss@1", "boss");
  const event = (type, id, data = {}) => ({
    id: 1,
    at: new Date(0).toISOString(),
    type,
    agent_id: id.split("@")[0],
    execution_id: id,
    data,
  });
  const tell = (...about) => tree.apply(event(...about));
  tell("execution.started", "boss@1");
  const draw = (width = 60, height = 20) => plain(drawTree(tree.roots, { width, height, now: 0, since: 0 }));
  return { event, tell, draw, tree };
}

it("draws what each agent does or why it is paused, with spend rolled up, and leaves out other runs", () => {
  const { tell, draw } = grown();
  for (const id of ["boss.1@1", "boss.2@1"]) tell("execution.started", id, { started_by: "boss@1" });
  tell("execution.started", "stranger@1", { started_by: null });
  tell("execution.waiting", "boss@1", { reason: "children" });
  tell("model.completed", "boss.1@1", { tokens: { input: 1000, output: 200 }, cost_usd: 0.25 });
  tell("tool.started", "boss.1@1", { name: "read_file", input: '{"path":"日本語.md"}' });
  tell("model.paused", "boss.2@1", { reason: "mock asked for a pause", until: new Date(3000).toISOString() });
  expect(draw(64).map((line) => line.trimEnd())).toEqual([
    "◐ boss       waiting for 2 agents                    1.2k  $0.25",
    "├─ ● boss.1  read_file 日本語.md                     1.2k  $0.25",
    "└─ ◐ boss.2  3s to wait: mock asked for a pause",
    "2 running · 1 waiting · 1.2k tokens · $0.25 · 0s",
  ]);
});

it("gives a follow-up the row that its agent had", () => {
  const { tell, draw } = grown();
  tell("execution.started", "boss.1@1", { started_by: "boss@1" });
  tell("execution.completed", "boss.1@1", { preview: "Draft." });
  tell("execution.started", "boss.1@2", { started_by: "boss@1" });
  expect(draw().filter((line) => line.includes("boss.1"))).toEqual([expect.stringContaining("● boss.1")]);
});

it("fits 1,111 agents and a chain of 32 to any window, and keeps one that needs approval in sight", () => {
  const { tell, draw } = grown();
  const grow = (parent, width, levels) => {
    for (let n = 1; levels && n <= width; n++) {
      tell("execution.started", `${parent}.${n}@1`, { started_by: `${parent}@1` });
      grow(`${parent}.${n}`, width, levels - 1);
    }
  };
  grow("boss", 10, 3);
  grow("boss.1.1.1", 1, 28);
  tell("execution.waiting", "boss.9.9.9@1", { reason: "approval" });
  fc.assert(
    fc.property(fc.integer({ min: 10, max: 200 }), fc.integer({ min: 0, max: 1200 }), (width, height) => {
      const lines = draw(width, height);
      return lines.length <= height && lines.every((line) => widthOf(line) <= width);
    }),
    { numRuns: 25 },
  );
  expect(draw(80, 10).join("\n")).toMatch(/boss\.9\.9\.9 +needs your approval.*\+1,130 more/s);
});

it("warns of a model whose price is not known", () => {
  expect(paint(noticeOf(grown().event("budget.unpriced", "boss@1", { warning: "No price." })))).toBe(
    "warning: No price.",
  );
});

it("shows a script's counts and last lines, and keeps a tree of thousands small and readable", () => {
  const { tell, draw, tree } = grown();
  for (let n = 1; n <= 5000; n++) {
    tell("execution.started", `boss.${n}@1`, { started_by: "boss@1" });
    if (n > 4998) continue;
    if (n % 10) tell("execution.completed", `boss.${n}@1`, { preview: "Fine." });
    else tell("execution.failed", `boss.${n}@1`, { error: "No." });
    tell("script.logged", "boss@1", { text: `line\n${n}` });
  }
  tell("script.progress", "boss@1", { running: 2, completed: 4499, failed: 499 });
  tell("execution.waiting", "boss@1", { reason: "children" });
  expect(draw(90, 10).map((line) => line.trimEnd())).toEqual([
    "◐ boss          4,499 done · 499 failed · 2 running",
    "│ line 4996",
    "│ line 4997",
    "│ line 4998",
    "├─ ✗ boss.10    No.",
    "├─ ✗ boss.20    No.",
    "├─ ✗ boss.30    No.",
    "├─ ● boss.4999  working",
    "└─ ● boss.5000  working",
    "+4,995 more · 2 running · 1 waiting · 4,499 done · 499 failed · 0s",
  ]);
  expect(tree.roots[0].children.length).toBeLessThan(500);
});
