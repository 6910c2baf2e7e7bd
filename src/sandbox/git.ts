import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rm, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { AtnError } from "../core/errors.ts";
import { runProgram } from "./process.ts";
import { type Repository, smallFile } from "./repository.ts";
import { privateFolder } from "./scratch.ts";

const DATA = ["objects", "refs", "packed-refs", "reftable", "shallow"];
/** The settings that say how the data is stored. None of them names a command. */
const FORMAT = { extensions: ["objectformat", "refstorage"], core: ["filemode", "symlinks", "ignorecase"] };

/**
 * Runs git on the host, and gives what it printed. An agent may have written the repository's config, so git is shown
 * a stand-in that has the same data and no hooks, filters, remotes or other settings.
 */
export async function git({ top, gitDir, commonDir }: Repository, ...args: string[]): Promise<string> {
  const standIn = await mkdtemp(join(privateFolder(process.env), "git-"));
  try {
    await mkdir(join(standIn, "info"));
    await writeFile(join(standIn, "info", "exclude"), smallFile(join(commonDir, "info", "exclude")));
    await writeFile(join(standIn, "config"), formatOf(smallFile(join(commonDir, "config"))));
    for (const name of DATA.filter((name) => existsSync(join(commonDir, name)))) {
      await symlink(join(commonDir, name), join(standIn, name));
    }
    const { stdout, stderr, exitCode, timedOut } = await runProgram("git", args, {
      cwd: top,
      env: {
        GIT_DIR: gitDir,
        GIT_COMMON_DIR: standIn,
        GIT_WORK_TREE: top,
        GIT_CONFIG_NOSYSTEM: "1",
        GIT_OPTIONAL_LOCKS: "0",
      },
    });
    if (exitCode === 0) return stdout.trim();
    const cause = timedOut ? "it took too long" : stderr.trim().replace(/\.$/, "") || `exit code ${exitCode}`;
    const fix = "Check the repository with `git status` and `git fsck`, and try again.";
    throw new AtnError(
      "refused",
      `git ${args[0]} failed in ${top}: ${cause.replaceAll(standIn, () => commonDir)}. ${fix}`,
    );
  } finally {
    await rm(standIn, { recursive: true, force: true });
  }
}

function formatOf(config: string): string {
  const sections = Object.entries(FORMAT).flatMap(([section, keys]) => [
    `[${section}]`,
    ...(config.match(new RegExp(`^[ \t]*(${keys.join("|")}) = \\w+$`, "gim")) ?? []),
  ]);
  return [...sections, "repositoryformatversion = 1", "logallrefupdates = false", ""].join("\n");
}
