import { expect, it } from "vitest";
import { workbench } from "../../test/support/workbench.ts";

const utf16 = (text) => Buffer.from(`\uFEFF${text}`, "utf16le");
const hex = (bytes) => bytes.toString("hex");

it.each([
  ["UTF-8", (text) => Buffer.from(text)],
  ["UTF-8 with a byte order mark", (text) => Buffer.from(`\uFEFF${text}`)],
  ["UTF-16LE", utf16],
  ["UTF-16BE", (text) => utf16(text).swap16()],
])("reads, searches, edits and rewrites %s with CRLF, and keeps its form", async (_, encode) => {
  const { text, read } = workbench({ file: encode("é 😀\r\ntwo\r\n") });
  expect(await text("read_file", { path: "file" })).toBe("1\té 😀\n2\ttwo");
  expect(await text("search_files", { pattern: "^é" })).toBe("file:1:é 😀");
  const edit = { path: "file", old_string: "😀\ntwo", new_string: "日\n2" };
  expect(await text("edit_file", edit)).toBe("Edited file:\n1\té 日\n2\t2");
  expect(read("file", "hex")).toBe(hex(encode("é 日\r\n2\r\n")));
  expect(await text("write_file", { path: "file", content: "é\n3\n" })).toContain("keeping its CRLF");
  expect(read("file", "hex")).toBe(hex(encode("é\r\n3\r\n")));
});

it("reads far into a long UTF-16 file", async () => {
  const { text } = workbench({ file: utf16(`${"😀\n".repeat(50_000)}end`) });
  expect(await text("read_file", { path: "file", offset: 50_000 })).toBe("50000\t😀\n50001\tend");
});

it.each([
  ["each line's own ending in a mixed file", "a\r\nb\na\nc\n", "a\nb\nnew\na\nc", "a\r\nb\nnew\na\nc"],
  ["endings that are spelled out", "a\r\n", "a\r\nb\n", "a\r\nb\n"],
  ["one byte order mark", "\uFEFFa", "\uFEFFb", "\uFEFFb"],
  ["plain text over a binary file", "\0\r\n", "é\n", "é\n"],
])("writes %s", async (_, before, content, after) => {
  const { text, read } = workbench({ file: before });
  await text("write_file", { path: "file", content });
  expect(read("file")).toBe(after);
});

it.each([
  ["write_file", { content: "caf\uFFFD = 2\n" }],
  ["write_file", { content: "café = 2\n" }],
  ["edit_file", { old_string: "1", new_string: "thé" }],
])("refuses a %s that would corrupt Latin-1", async (tool, input) => {
  const { text, read } = workbench({ file: Buffer.from("café = 1\n", "latin1") });
  await expect(text(tool, { path: "file", ...input })).rejects.toThrow("file is not UTF-8");
  expect(read("file", "latin1")).toBe("café = 1\n");
});

it("refuses to edit damaged UTF-16", async () => {
  const { text } = workbench({ file: utf16("a\ud800b") });
  await expect(text("edit_file", { path: "file", old_string: "a", new_string: "c" })).rejects.toThrow("damaged");
});
