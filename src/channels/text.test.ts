import * as fc from "fast-check";
import { expect, it } from "vitest";
import { fromMarkdown } from "./markdown.ts";
import { toMrkdwn } from "./slack-text.ts";
import { split } from "./styled.ts";

it.each([
  ["# Title\n\nSome **bold _both_** ~~gone~~", "*Title*\n\nSome *bold _both_* ~gone~"],
  ["- one\n  - two\n- [x] done\n\n3. three", "• one\n    • two\n• ☑ done\n\n3. three"],
  ["```sh\na < b && *c*\n```", "```\na &lt; b &amp;&amp; *c*\n```"],
  ["> a\n> > **b**", "> a\n> \n> *b*"],
  ["| a | b |\n|---|---|\n| 1 | 2 |", "*a | b*\n1 | 2"],
  ["~5 or ~6, snake_case_name, &amp;", "~5 or ~6, snake_case_name, &amp;amp;"],
  ["<div>\n<@U1> <!here>\n</div>", "&lt;div&gt;\n&lt;@U1&gt; &lt;!here&gt;\n&lt;/div&gt;"],
  [
    "[x](<https://a.example/|@U1>) [<!here>](https://a.example)",
    "[x](&lt;https://a.example/|@U1&gt;) <https://a.example|&lt;!here&gt;>",
  ],
  ["[1]: https://example.com", "[1]: https://example.com"],
])("shows %j on Slack", (markdown, shown) => {
  expect(toMrkdwn(fromMarkdown(markdown))).toBe(shown);
});

it("splits any Markdown into pieces that fit, lose no character and open no mention", () => {
  const parts = [
    "**",
    "_",
    "`",
    "```\n",
    "\n",
    "\n\n",
    " ",
    "word",
    "😀",
    "> ",
    "- ",
    "[a](https://b.c)",
    "<!here>",
    "\ud83d",
  ];
  const room = { size: 20, sizeOf: (character) => character.length };
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...parts), { maxLength: 60, size: "max" }), (chosen) => {
      const whole = fromMarkdown(chosen.join(""));
      const pieces = split(whole, room);
      expect(pieces.map(({ text }) => text.replace(/\s/g, "")).join("")).toBe(whole.text.replace(/\s/g, ""));
      for (const piece of pieces) {
        const { text, marks } = piece;
        expect(text.length <= room.size && text.isWellFormed()).toBe(true);
        expect(marks.filter(({ start, end }) => start < 0 || end <= start || end > text.length)).toEqual([]);
        expect(toMrkdwn(piece)).not.toMatch(/<(?!https:)/);
      }
    }),
    { numRuns: 500 },
  );
});

it("leaves a paragraph with thousands of delimiters as it is, since parsing it would stall the daemon", () => {
  const text = `**bold** ${"*a ".repeat(5000)}`;
  expect(fromMarkdown(text)).toEqual({ text, marks: [] });
});
