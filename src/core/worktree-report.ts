import type { Sample, WorktreeState } from "./records.ts";

export type WorktreeReport = { branch: string; path: string } & Partial<WorktreeState>;

/** What a merge of a child's branch would bring, and what it would miss. */
export function worktreeText({ branch, path, commits, commits_off_branch, uncommitted }: WorktreeReport): string {
  if (!commits) return `Its worktree is ${path}, on the branch ${branch}. Some of its work there may not be committed.`;
  const list = ({ count, first }: Sample, noun: string) =>
    `${count} ${noun}${count === 1 ? "" : "s"}: ${first.join("; ")}${count > first.length ? "; …" : ""}`;
  const lines = [
    commits.count
      ? `The branch ${branch} has ${list(commits, "new commit")}.`
      : `The branch ${branch} has no new commits.`,
    uncommitted?.count && `Not committed, so a merge would miss ${list(uncommitted, "file")}.`,
    commits_off_branch?.count && `It left that branch, and made ${list(commits_off_branch, "commit")}.`,
    `Its worktree is ${path}.`,
  ];
  return lines.filter(Boolean).join(" ");
}
