import { expect, it } from "vitest";
import { boundedOutput } from "./output.ts";
import { cleaning, cleanOutput } from "./terminal.ts";

it.each([
  ["colours", "\x1b[1;38;5;2mgrün\x1b(B\x1b[m\x1b[K ok\n", "grün ok\n"],
  ["frames", "a\nloading 1%\rloading 99%\rdone\nb", "a\ndone\nb"],
  ["a last frame that ends in a carriage return", "1%\r100%\r", "100%"],
  ["CRLF lines", "a\r\n\r\nb\r\r\nc", "a\n\nb\nc"],
  ["a spinner", "wait |\b/\b-\bok", "wait ok"],
  ["a manual's bold and underlining", "N\bNA\bA _\bx", "NA x"],
  ["several bars", "top\na 1\nb 1\n\x1b[2A\x1b[2Ka 2\n\x1b[2Kb 2\nend", "top\na 2\nb 2\nend"],
  ["a block that is erased", "top\nx\ny\n\x1b[2F\x1b[Jdone\n", "top\ndone\n"],
  ["a line that is erased", "\x1b[?25lworking\x1b[2K\x1b[1Gok\x1b[?25h", "ok"],
  ["a saved cursor", "n: \x1b71\x1b82\x1b83", "n: 3"],
  ["titles and links", "\x1b]0;title\x07\x1b]8;;http://a\x1b\\link\x1b]8;;\x1b\\", "link"],
  ["text before a cleared screen", "error\n\x1b[2J\x1b[Hnext", "error\nnext"],
  ["tabs and trailing spaces", "a\tb  \n\n", "a\tb  \n\n"],
  ["a cursor that is sent far away", "a\x1b[999999999B\x1b[999999999Cb", `${"a".padEnd(500)}b`],
])("shows what remains of %s, however the stream is split", (_, raw, shown) => {
  expect(cleanOutput(raw)).toBe(shown);
  const output = cleaning(boundedOutput(1000));
  for (const byte of Buffer.from(raw)) output.add(Buffer.of(byte));
  expect(output.read().text).toBe(shown);
});

it("leaves very many lines and very long ones as they are", () => {
  const text = `${"line\n".repeat(5000)}${"x".repeat(200_000)}\n${"y".repeat(200_000)}`;
  const output = cleaning(boundedOutput(1e6));
  for (let at = 0; at < text.length; at += 7000) output.add(Buffer.from(text.slice(at, at + 7000)));
  expect(output.read().text === text).toBe(true);
});
