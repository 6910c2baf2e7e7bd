import { expect, it } from "vitest";
import { workbench } from "../../test/support/workbench.ts";

it.each([
  ["1 PM", "1\u202fPM"],
  ["a b", "a\u00a0b"],
  ["ab", "a\u200bb"],
  ["caf\u00e9", "cafe\u0301"],
  ["a\u00a0b", "a b"],
])("finds the folder and the file that look like %s", async (typed, real) => {
  const { text, read } = workbench({ [`${real}/${real}`]: "one" });
  const path = `${typed}/${typed}`;
  expect(await text("read_file", { path })).toBe("1\tone");
  expect(await text("search_files", { path: typed, pattern: "one" })).toContain(":1:one");
  await text("write_file", { path, content: "two" });
  await text("edit_file", { path, old_string: "two", new_string: "three" });
  expect(read(`${real}/${real}`)).toBe("three");
  expect(await text("list_directory", { path: typed })).toContain(real);
});

it("prefers the exact name, and spells out the choices when several look the same", async () => {
  const { text } = workbench({ "a\u00a0b": "one", "a\u202fb": "two" });
  expect(await text("read_file", { path: "a\u202fb" })).toBe("1\ttwo");
  await expect(text("read_file", { path: "a b" })).rejects.toThrow(String.raw`"a\u00a0b", "a\u202fb"`);
});

it("reads a path that has kept the @ of a chat's message, unless a file has that very name", async () => {
  const { text, read } = workbench({ "src/a": "one", "@scope/b": "two", "scope/b": "three" });
  expect(await text("read_file", { path: "@src/a" })).toBe("1\tone");
  expect(await text("read_file", { path: "@scope/b" })).toBe("1\ttwo");
  await text("write_file", { path: "@src/a", content: "new" });
  expect(read("src/a")).toBe("one");
});
