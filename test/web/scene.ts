/** A fleet in the middle of its day, for pictures and for the accessibility checks. */
import { setImmediate as nextTick } from "node:timers/promises";
import { manualClock } from "../support/clock.ts";
import { child, inOrder, never, script, thinker, tool, use } from "../support/script.ts";
import { startDaemon } from "./daemon.ts";

const spent = (input, output) => ({ usage: { input, output } });

const RETRY = "export function delay(attempt) {\n  return 1000 * 2 ** attempt;\n}\n";
const JITTER = {
  path: "retry.ts",
  old_string: RETRY,
  new_string: RETRY.replace(
    "  return 1000 * 2 ** attempt;",
    "  const most = Math.min(1000 * 2 ** attempt, 60_000);\n  return most * (0.5 + Math.random() / 2);",
  ),
};

const agents = {
  boss: thinker("boss", { name: "Orchestrator", budgets: { usd: { limit: 5, period: "daily" } } }),
  digest: {
    name: "Morning digest",
    steps: [
      { name: "Fetch alerts", ...script("echo '3 alerts overnight'") },
      { name: "Summarise", type: "cognitive", config: { system: "[[digest]]", prompt: "Summarise: {prev}" } },
    ],
  },
  support: thinker("support", { name: "Support desk", workspace: undefined, approve: ["bash"] }),
  triage: thinker("triage", { name: "Issue triage" }),
  uptime: { name: "Uptime check", steps: [script("echo 'status page: 503' >&2; exit 1")] },
};

/** `took` stands for the time that a model takes over a reply. */
const rolesFor = (took, random) => ({
  boss: inOrder(
    took(4, {
      thinking: "The logs, the retry code and the tests can be looked at side by side.",
      text: "I'll split this three ways, and put the findings together.",
      calls: [
        child("logs", { name: "Read last week's logs" }),
        child("fix", { name: "Fix the retry logic", prompt: "Look at how `retry.ts` backs off, and mend it." }),
        child("tests", { name: "Run the checkout tests", approve: ["bash"] }),
      ],
      ...spent(21_000, 900),
    }),
    took(2, { text: "All three are at work.", ...spent(23_000, 40) }),
    took(5, {
      text: "That is the cause: **every client retries in the same instant**, so one slow second at the gateway becomes an outage. The fix to `retry.ts` is under way.",
      ...spent(26_000, 300),
    }),
  ),
  logs: inOrder(
    took(6, {
      ...use(child("gateway", { name: "Gateway logs" }), child("database", { name: "Database logs" })),
      ...spent(9000, 300),
    }),
    ({ heard }) =>
      heard.includes("waves") && heard.includes("slow query")
        ? took(7, {
            text: "Timeouts come in waves, 1, 2 and 4 seconds after each slow reply.\n\n| Source | Timeouts | Retries |\n|---|---|---|\n| Gateway | 412 | 96% |\n| Database | 3 | 0% |",
            ...spent(44_000, 700),
          })()
        : took(1, { text: "Waiting for the logs.", ...spent(10_000, 20) })(),
  ),
  gateway: took(24, { text: "412 timeouts, in waves.", ...spent(88_000, 1200) }),
  database: took(13, { text: "One slow query, and no pattern.", ...spent(52_000, 600) }),
  fix: inOrder(
    took(5, { ...use(tool("read_file", { path: "retry.ts" })), ...spent(8000, 80) }),
    took(14, {
      text: "The delay has no jitter and no cap.",
      ...use(tool("edit_file", JITTER)),
      ...spent(31_000, 1400),
    }),
    took(8, {
      ...use(child("review", { name: "Review the patch" }), tool("bash", { command: "wc -l retry.ts" })),
      ...spent(33_000, 200),
    }),
    never,
  ),
  review: never,
  support: ({ heard }) =>
    heard.includes("refund")
      ? use(tool("bash", { command: "./refund 1042" }))
      : { text: "Checkout is timing out, and we are mending it. You have not been charged.", ...spent(3000, 40) },
  tests: took(9, { ...use(tool("bash", { command: "npm test -- checkout" })), ...spent(7000, 60) }),
  digest: () => ({
    text: "Three alerts overnight, all from the payment gateway.",
    ...spent(Math.round(3e5 + random() * 18e5), 900),
  }),
});

const DAY = 86_400_000;

export async function startScene(days = 20) {
  const clock = manualClock(new Date(Date.now() - days * DAY - 60_000).toISOString());
  const took = (seconds, reply) => () => new Promise((resolve) => clock.after(seconds * 1000, () => resolve(reply)));
  const config = { budgets: { usd: { limit: 20, period: "daily" } } };
  const d = await startDaemon({
    agents,
    config,
    clock,
    roles: rolesFor(took, clock.random),
    files: { "retry.ts": RETRY },
  });

  /** Time moves on only when no tool is at work, and nothing has happened for a while. */
  async function settle() {
    for (let calm = 0, last; calm < 10; await nextTick()) {
      const now = (await d.call("get_status")).last_event_id;
      const log = await d.call("list_events", { limit: 1 });
      calm = now === last && log[0].type !== "tool.started" && d.model.of("boss").length ? calm + 1 : 0;
      last = now;
    }
  }

  for (let day = 0; day < days; day++) {
    await d.run("digest", "");
    clock.skip(DAY);
  }
  const attachments = [{ name: "order-1041.txt", data: btoa("504 Gateway Timeout") }];
  await d.run("support", "What shall we tell customers about checkout?", { cwd: d.dir });
  await d.run("support", "My order **failed** twice. Was I charged?", { from: "Ada Lovelace", attachments });
  await d.start("support", "Please refund order 1042.", { from: "Grace Hopper" });
  await d.call("clear_inbox");
  await d.call("update_agent", { agent_id: "digest", schedule: "0 7 * * *" });
  await d.call("trigger_run", { agent_id: "uptime" });
  await d.call("kill_agent", { agent_id: "triage" });
  await d.start("boss", "Checkout has been timing out since Tuesday. Find out why, and fix it.");
  await clock.advance(60_000, settle);
  return d;
}

/** Each view of the scene: its address, and some text that shows that it has loaded. */
export const VIEWS = {
  feed: ["#/agents/boss", "That is the cause"],
  child: ["#/agents/boss.2", "Review the patch"],
  approval: ["#/agents/boss.3", "Allow for this run"],
  guest: ["#/agents/support?conversation=support%232", "Another conversation needs"],
  conversations: ["#/agents/support/history", "Grace Hopper"],
  pipeline: ["#/agents/digest", "Fetch alerts"],
  failure: ["#/agents/uptime", "Run 1 failed"],
  empty: ["#/agents/triage", "Nothing here yet"],
  timeline: ["#/agents/boss/timeline", "Gateway logs"],
  subtree: ["#/agents/boss/spend", "By model"],
  history: ["#/agents/digest/history", "Three alerts"],
  settings: ["#/agents/boss/settings", "Other fields"],
  inbox: ["#/inbox", "503"],
  spend: ["#/spend", "Daily budget"],
  new: ["#/new", "It cannot change later"],
  missing: ["#/agents/nobody", "no such agent"],
};

export async function visit(page, [hash, text]: string[]) {
  await page.evaluate((to) => location.assign(to), hash);
  await page.locator("main").getByText(text).last().waitFor();
  await page.evaluate(() => document.fonts.ready);
}
