/** A second scene, for pictures and the accessibility checks: changes, a question, a workflow, and the lists under Manage. */
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { fail, inOrder, never, thinker, tool, use } from "../support/script.ts";
import { startDaemon } from "./daemon.ts";

/** As rows, since a real yes would have the host looked up. */
export function allowHosts({ home }, byWorkspace: Record<string, string[]>) {
  const db = new DatabaseSync(join(home, "atn.db"), { timeout: 5000 });
  for (const [workspace, hosts] of Object.entries(byWorkspace))
    for (const host of hosts) db.prepare("insert into hosts values (?, ?, ?)").run(workspace, host, Date.now());
  db.close();
}

const RETRY = `${"// …\n".repeat(9)}export function delay(attempt) {\n  return 1000 * 2 ** attempt;\n}\n`;
const MEND =
  "sed -i 's/return .*/return Math.min(1000 * 2 ** attempt, 60_000) * (0.5 + Math.random() \\/ 2);/' retry.ts; " +
  "rm notes.txt; mkdir docs; echo 'Retries have jitter.' > docs/retries.md";

const REVIEW = `log("Reviewing 6 files");
await map(["fine", "fine", "broken", "fine", "slow", "slow"], (role, index) =>
  agent("Review file " + index, { system_prompt: "[[" + role + "]]" }).then(() => log("File " + index + " is fine"), () => {}));`;

const roles = {
  boss: inOrder(use(tool("bash", { command: MEND })), "The retries now have a cap and jitter."),
  builder: inOrder(
    use(
      tool("bash", { command: "sleep 600 # npm run dev", background: "server" }),
      tool("ask_owner", {
        question: "The migration drops the column `legacy_id`.\nHow shall I go on?",
        options: ["Drop it", "Keep it for one more release, and mark it as deprecated in the changelog"],
      }),
    ),
  ),
  fine: "Fine.",
  broken: fail(404),
  slow: never,
};

export async function startErrands() {
  const d = await startDaemon({
    agents: {
      boss: thinker("boss"),
      builder: thinker("builder", { workspace: undefined }),
      reviewer: { workspace: undefined, steps: [{ name: "Review", type: "code", config: { source: REVIEW } }] },
    },
    roles,
    files: { "retry.ts": RETRY, "notes.txt": "Add jitter.\n" },
    // With its variable unset, a channel connects to nothing.
    config: { channels: { phone: { type: "telegram", token: `\${TELEGRAM_TOKEN}`, owners: [4711] } } },
  });
  await d.run("boss", "Mend the retries.");
  await d.start("builder", "Write the migration.");
  await d.start("reviewer", "");
  await d.call("remember", { text: "I prefer short answers." });
  await d.call("remember", { text: "The tests need TZ=UTC.\nRun them with `npm test`.", scope: "workspace" });
  await d.call("send_message", { agent_id: "boss", content: "See whether the release build passed", after: "20m" });
  allowHosts(d, { "/home/ada/shop": ["docs.example.com", "registry.example.com"] });
  return d;
}

export const ERRAND_VIEWS = {
  ending: ["#/agents/boss", "3 files changed"],
  changes: ["#/agents/boss/changes", "Math.random"],
  question: ["#/agents/builder", "Decline"],
  workflow: ["#/agents/reviewer", "3 done · 1 failed"],
  notifications: ["#/inbox", "Notifications"],
  memory: ["#/memory", "short answers"],
  reminders: ["#/reminders", "release build"],
  channels: ["#/channels", "4711"],
  hosts: ["#/hosts", "registry.example.com"],
};
