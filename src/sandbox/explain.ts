/** What the sandbox forbids looks like a broken machine, and a model would try to repair it. These notes say why. */
import { withoutMiddle } from "../core/text.ts";

const EXPLANATIONS: { sign: RegExp; note: string }[] = [
  {
    sign: /^error: could not (write|lock) config file /m,
    note:
      "The sandbox keeps git's config read-only, since it can name programs to run. Branches were still created, " +
      "renamed, deleted or pushed, but no tracking, remote or setting was saved, whatever git says. Name the remote " +
      "and branch each time, as in `git pull origin main`, and give settings with `git -c key=value`.",
  },
  {
    sign: /cannot lock ref .*Read-only file system|^Cannot save the current status|error replacing .*packed-refs/m,
    note:
      "The sandbox protects the repository's other branches. In a worktree, commit on the branch that you were " +
      "given: you cannot stash, tag, or rename or delete a branch. In a subfolder, git can only read.",
  },
  {
    sign: /multiprocessing\/[\s\S]{0,2000}PermissionError: \[Errno 1\]/,
    note:
      "The sandbox allows no Unix sockets, which multiprocessing's Manager and forkserver use. Pool, Queue and " +
      'shared memory work after multiprocessing.set_start_method("fork") or "spawn".',
  },
  {
    sign: /listen EPERM|(dial|listen) unix .*operation not permitted|AF_UNIX[\s\S]{0,500}Operation not permitted|connect to the Docker daemon/i,
    note: "The sandbox allows no Unix sockets, so Docker is out of reach too. Use a TCP port on 127.0.0.1.",
  },
  {
    sign: /: Read-only file system|EROFS: /i,
    note: "The sandbox lets you write only in $TMPDIR and, unless you may only read, the workspace. Use $TMPDIR for /tmp, and HOME=$TMPDIR for a program that writes in ~.",
  },
];

/** Under root, bubblewrap locks parts of /proc, so the filter's inner PID namespace cannot mount one of its own. */
const FINDS_PROCESSES = /(^|[;&|(`])[ \t]*(ps|pgrep|pkill|pidof|killall)(\s|$)/m;
const WRONG_IDS =
  "ATN runs as root, so in its sandbox the process ids in /proc are not those that kill takes. Use $! or `jobs -p`. " +
  "A command sees only its own processes.";

/** The note for the first sign that a confined command ran into the sandbox. */
export function explain(command: string, output: string): string | undefined {
  const ends = withoutMiddle(output, 30_000);
  const hasWrongIds = process.platform === "linux" && process.getuid?.() === 0 && FINDS_PROCESSES.test(command);
  return EXPLANATIONS.find(({ sign }) => sign.test(ends))?.note ?? (hasWrongIds ? WRONG_IDS : undefined);
}
