import { readdirSync, statfsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { checkDisk } from "../../src/host/home-checks.ts";
import { openSqlite } from "../../src/store/sqlite.ts";
import { tempFolder } from "../support/world.ts";

// A test can neither fill a disk nor mount one.
vi.mock("node:fs", async (load) => {
  const real = await load<typeof import("node:fs")>();
  return { ...real, statfsSync: vi.fn(real.statfsSync) };
});
vi.mock("node:fs/promises", async (load) => {
  const real = await load<typeof import("node:fs/promises")>();
  return { ...real, writeFile: vi.fn(real.writeFile) };
});

it.each([
  ["EDQUOT", /is full/],
  ["EROFS", /cannot be written.*read-only/],
])("a home whose writes fail with %s fails its check", async (code, advice) => {
  const home = tempFolder();
  vi.mocked(writeFile).mockRejectedValueOnce(Object.assign(new Error(code), { code }));
  await expect(checkDisk(home)).rejects.toThrow(advice);
  await checkDisk(home);
  expect(readdirSync(home)).toEqual([]);
});

it("a disk that is all but full fails the checks of doctor and /healthz, though small writes succeed", async () => {
  const home = tempFolder();
  const database = await openSqlite(join(home, "atn.db"));
  onTestFinished(database.close);
  const nearlyFull = { bavail: 20, bsize: 4096, blocks: 1e6 } as any;
  vi.mocked(statfsSync).mockReturnValueOnce(nearlyFull).mockReturnValueOnce(nearlyFull);
  await expect(checkDisk(home)).rejects.toThrow(/is full/);
  expect(database.checkStorage).toThrow(/disk is full/);
});
