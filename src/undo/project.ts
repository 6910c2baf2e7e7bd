/** What the project's repository says. It is only ever read. */
import { join } from "node:path";
import { git } from "../sandbox/git.ts";
import { type Repository, repositoryAround, smallFile } from "../sandbox/repository.ts";

/** The commit that is checked out around a folder, or nothing if there is none. */
export async function headOf(folder: string, home: string): Promise<string> {
  const repository = repositoryAround(folder, home);
  if (!repository) return "";
  const head = smallFile(join(repository.gitDir, "HEAD")).trim();
  // Reading the usual cases ourselves saves starting a process.
  const commit = head.startsWith("ref: refs/") ? commitOf(repository, head.slice("ref: ".length)) : head;
  if (/^[0-9a-f]{40,64}$/.test(commit)) return commit;
  return git(repository, "rev-list", "-1", "--ignore-missing", "HEAD", "--").catch(() => "");
}

function commitOf({ commonDir }: Repository, ref: string): string {
  const packed = () => smallFile(join(commonDir, "packed-refs")).split("\n");
  const line = smallFile(join(commonDir, ref)) || packed().find((each) => each.endsWith(` ${ref}`));
  return line?.split(/\s/)[0] ?? "";
}

/** The real paths of the files that git tracks although a pattern ignores them. */
export async function trackedDespiteRules(repository: Repository): Promise<string[]> {
  const listed = await git(repository, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard").catch(() => "");
  return listed.split("\0").flatMap((path) => (path ? [join(repository.top, path)] : []));
}
