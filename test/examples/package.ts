import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll } from "vitest";

const ROOT = join(import.meta.dirname, "../..");
export const TSC = join(ROOT, "node_modules/typescript/bin/tsc");

/** A folder in which "atn" is installed beside some other packages. It is built anew, as `dist/` may be stale. */
export function projectWith(...packages: string[]): string {
  const project = realpathSync(mkdtempSync(join(tmpdir(), "atn-project-")));
  afterAll(() => rmSync(project, { recursive: true, force: true, maxRetries: 3 }));
  beforeAll(() => {
    const atn = join(project, "node_modules/atn");
    mkdirSync(atn, { recursive: true });
    cpSync(join(ROOT, "package.json"), join(atn, "package.json"));
    for (const name of ["node_modules", "prompts", "skills"]) symlinkSync(join(ROOT, name), join(atn, name));
    for (const name of packages) symlinkSync(join(ROOT, "node_modules", name), join(project, "node_modules", name));
    execFileSync(process.execPath, [TSC, "--noCheck", "--outDir", join(atn, "dist")], { cwd: ROOT });
  });
  return project;
}
