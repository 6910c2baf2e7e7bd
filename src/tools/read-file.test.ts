import { execFileSync } from "node:child_process";
import { truncateSync } from "node:fs";
import * as fc from "fast-check";
import sharp from "sharp";
import { expect, it } from "vitest";
import { blank, pdf } from "../../test/support/media.ts";
import { PNG, workbench } from "../../test/support/workbench.ts";

it("numbers the lines, whatever ends them, and hides a byte order mark", async () => {
  const { text } = workbench({ unix: "one\n\nthree\n", windows: "\uFEFFone\r\n\r\nthree" });
  expect(await text("read_file", { path: "unix" })).toBe("1\tone\n2\t\n3\tthree");
  expect(await text("read_file", { path: "windows" })).toBe("1\tone\n2\t\n3\tthree");
});

it("reads a range, and says where to go on only if there is more", async () => {
  const { text } = workbench({ file: "a\nb\nc\nd\n" });
  const range = (offset) => text("read_file", { path: "file", offset, limit: 2 });
  expect(await range(2)).toBe("2\tb\n3\tc\n[More follows. Continue with offset=4.]");
  expect(await range(3)).toBe("3\tc\n4\td");
  await expect(range(5)).rejects.toThrow("offset 5 is past the end of the file, whose last line is 4");
});

it("gives every character once, in pages that fit, to a reader who follows its notes", async () => {
  const { text, write } = workbench();
  const line = fc.string({ unit: fc.constantFrom("a", " ", "é", "😀"), maxLength: 300, size: "max" });
  const file = fc.array(line, { minLength: 1, maxLength: 8 });
  await fc.assert(
    fc.asyncProperty(file, fc.constantFrom("\n", "\r\n"), fc.constantFrom("", "\uFEFF"), async (lines, end, mark) => {
      write("file", mark + lines.join(end) + end);
      const seen: string[] = [];
      for (let next: object | undefined = {}; next; ) {
        const page = await text("read_file", { path: "file", ...next }, { maxChars: 300 });
        expect(page.length).toBeLessThanOrEqual(300);
        expect(page.isWellFormed()).toBe(true);
        for (const [, number, part] of page.matchAll(/^(\d+)\t([^\n]*)/gm)) {
          seen[Number(number) - 1] = (seen[Number(number) - 1] ?? "") + part;
        }
        const [, offset, column = 0] = /offset=(\d+)(?:, column=(\d+))?/.exec(page) ?? [];
        next = offset ? { offset: Number(offset), column: Number(column) } : undefined;
      }
      expect(seen).toEqual(lines);
    }),
  );
});

it("reads the start of a file that would not fit in memory, and the end of a long one", async () => {
  const lines = Array.from({ length: 100_000 }, (_, index) => `größe ${index + 1}\n`).join("");
  const { text, at } = workbench({ huge: lines, long: lines });
  truncateSync(at("huge"), 2 ** 36);
  expect(await text("read_file", { path: "huge", limit: 1 })).toMatch(/^1\tgröße 1\n\[More/);
  expect(await text("read_file", { path: "long", offset: 100_000 })).toBe("100000\tgröße 100000");
});

it("says that a file is empty, and shows one that is not UTF-8", async () => {
  const { text } = workbench({ empty: "", latin: Buffer.from("café", "latin1") });
  expect(await text("read_file", { path: "empty" })).toBe("[The file is empty]");
  expect(await text("read_file", { path: "latin" })).toBe("1\tcaf\uFFFD");
});

it.each([
  ["absent", "absent does not exist"],
  ["binary/beneath", "binary/beneath does not exist"],
  [".", "is a folder"],
  ["binary", "is a binary file of 3 bytes"],
  ["pipe", "is a pipe, socket or device"],
  [7, "path: Invalid input"],
])("refuses %s, with the reason", async (path, reason) => {
  const { run, at } = workbench({ binary: "a\0b" });
  execFileSync("mkfifo", [at("pipe")]);
  await expect(run("read_file", { path })).rejects.toThrow(reason);
});

it.each([
  ["image/png", PNG],
  ["image/gif", "R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7"],
  ["image/webp", "UklGRhoAAABXRUJQVlA4TA0AAAAvAAAAEAcQERGIiP4HAA=="],
  [
    "image/jpeg",
    "/9j/4AAQSkZJRgABAQEASABIAAD/2wBDAP//////////////////////////////////////////////////////////////////////////////////////wAALCAABAAEBAREA/8QAFAABAAAAAAAAAAAAAAAAAAAAA//EABQQAQAAAAAAAAAAAAAAAAAAAAD/2gAIAQEAAD8AN//Z",
  ],
])("shows an %s by its content, not its name, and only if it is whole", async (media_type, base64) => {
  const bytes = Buffer.from(base64, "base64");
  const { run } = workbench({ "whole.bmp": bytes, half: bytes.subarray(0, -9) });
  expect((await run("read_file", { path: "whole.bmp" })).images).toEqual([{ media_type, base64 }]);
  await expect(run("read_file", { path: "half" })).rejects.toThrow("damaged or incomplete");
});

it("scales down an image that is too large for a provider", async () => {
  const { run } = workbench({ wide: await blank(9000, 90).png().toBuffer() });
  const [image] = (await run("read_file", { path: "wide" })).images!;
  expect(await sharp(Buffer.from(image!.base64, "base64")).metadata()).toMatchObject({ width: 2000, height: 20 });
});

it("reads a PDF as lines of text, a range at a time", async () => {
  const { text } = workbench({ menu: pdf(["Tea", "Cake"], { padding: 100_000 }), scan: pdf(["", ""]) });
  expect(await text("read_file", { path: "menu", limit: 2 })).toBe(
    "1\t[Page 1]\n2\tTea\n[More follows. Continue with offset=3.]",
  );
  expect(await text("read_file", { path: "menu", offset: 4 })).toBe("4\t[Page 2]\n5\tCake");
  expect(await text("read_file", { path: "scan" })).toContain("no text. It may be a scan");
});

it("says why it cannot read a PDF", async () => {
  const { text, at } = workbench({ half: pdf(["Tea"]).subarray(0, 300), huge: pdf(["Tea"]) });
  truncateSync(at("huge"), 2 ** 36);
  await expect(text("read_file", { path: "half" })).rejects.toThrow("the PDF half: it is damaged or incomplete");
  await expect(text("read_file", { path: "huge" })).rejects.toThrow("huge is over 50 MB");
});
