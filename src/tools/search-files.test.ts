import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { expect, it, onTestFinished, vi } from "vitest";
import { workbench } from "../../test/support/workbench.ts";
import * as clock from "../system/clock.ts";

const CODE = { "a.ts": "one\r\nTwo\r\nthree\r\n", "src/b.ts": "two\n", "src/deep/c.md": "twö\n", ".hidden": "two" };

it.each([
  [{ pattern: "^two$" }, ".hidden:1:two\nsrc/b.ts:1:two"],
  [{ pattern: "two$", ignore_case: true, glob: "*.ts" }, "a.ts:2:Two\nsrc/b.ts:1:two"],
  [{ pattern: "(?i)two", names_only: true }, ".hidden\na.ts\nsrc/b.ts"],
  [{ pattern: "tw\\p{L}", path: "src/deep" }, "src/deep/c.md:1:twö"],
  [{ pattern: "Two", context: 1 }, "a.ts-1-one\na.ts:2:Two\na.ts-3-three"],
  [{ pattern: "e$", path: "a.ts", context: 5 }, "a.ts:1:one\na.ts-2-Two\na.ts:3:three"],
  [{ glob: "src/**/*.{ts,md}" }, "src/b.ts\nsrc/deep/c.md"],
  [{ glob: "deep/*", path: "src" }, "src/deep/c.md"],
  [{ glob: "!*.ts" }, ".hidden\nsrc/deep/c.md"],
  [{ pattern: "absent" }, "[No matches]"],
])("finds %j", async (input, found) => {
  expect(await workbench(CODE).text("search_files", input)).toBe(found);
});

it.each([
  [{}, "Give a pattern"],
  [{ pattern: "f(" }, "put a backslash before it"],
  [{ pattern: "x", path: "absent" }, "absent does not exist"],
])("refuses %j", async (input, reason) => {
  await expect(workbench().run("search_files", input)).rejects.toThrow(reason);
});

it("passes over binaries, pipes, broken links and loops", async () => {
  const { text, at } = workbench({ binary: "needle\0", plain: "needle" });
  execFileSync("mkfifo", [at("pipe")]);
  symlinkSync("absent", at("broken"));
  symlinkSync(".", at("loop"));
  expect(await text("search_files", { pattern: "needle" })).toBe("plain:1:needle");
});

it("shows the part of a long line that matches", async () => {
  const { text } = workbench({ bundle: `${"x".repeat(1e6)}needle${"y".repeat(1e6)}` });
  expect(await text("search_files", { pattern: "needle" })).toMatch(/^bundle:1:…x{100}needley{100,200}…$/);
});

it("says so when it cuts the matches, or a file is too large to finish", async () => {
  const { text } = workbench({ many: "hit\n".repeat(5000), large: `${"x".repeat(21 * 2 ** 20)}\nhit` });
  const found = await text("search_files", { pattern: "hit" }, { maxChars: 1000 });
  expect(found).toMatch(/^many:1:hit\n.*\[Too large to search to the end: large\]\n\[Cut at \d+ lines/s);
  expect(found.length).toBeLessThanOrEqual(1000);
});

it("ends a catastrophic pattern at its deadline, while other searches go on", async () => {
  const { run, text } = workbench({ file: `${"a".repeat(100)}!` });
  const deadline = new AbortController();
  const spy = vi.spyOn(clock, "timeoutSignal").mockReturnValueOnce({ signal: deadline.signal, cancel() {} });
  onTestFinished(() => spy.mockRestore());
  const stuck = run("search_files", { pattern: "^(a+)+$" });
  expect(await text("search_files", { pattern: "!", names_only: true })).toBe("file");
  deadline.abort();
  expect(await stuck).toEqual({ text: expect.stringContaining("Stopped after 30 s"), isError: true });
  expect(await text("search_files", { pattern: "!", names_only: true })).toBe("file");
});

it("stops with its execution", async () => {
  const { run, text } = workbench({ file: `${"a".repeat(100)}!` });
  const execution = new AbortController();
  const stuck = run("search_files", { pattern: "^(a+)+$" }, { signal: execution.signal });
  await text("search_files", { pattern: "!" });
  execution.abort(new Error("killed"));
  await expect(stuck).rejects.toThrow("killed");
});
