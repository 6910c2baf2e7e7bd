/**
 * Makes `test/fixtures/homes/<version>`: a home with history, a fork, attachments, notes, and a tree and a workflow that
 * each wait for an approval. Run it once a release.
 */
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import sharp from "sharp";
import { createAtn } from "../src/index.ts";

const root = join(import.meta.dirname, "..");
const { version } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
const target = join(root, "test/fixtures/homes", version);
if (existsSync(target)) throw new Error(`${target} is there already, and a stored home never changes.`);

const FILES: Record<string, string> = {
  "config.yaml": `sandbox: false
providers:
  play: { type: scripted, file: replies.yaml, prices: { input: 1, output: 2 } }
`,
  "agents/lead/agent.yaml": `# Leads a tree.
system_prompt: system.md
tools: [sdk_builtin, atn_full]
approve: [bash]
heartbeat: { interval: 5m, wake: never }
budgets: { usd: 5 }
`,
  "agents/lead/system.md": "You are the lead.\n",
  "agents/clock.yaml": `schedule: { cron: "0 9 * * *", timezone: Europe/Berlin }
steps:
  - { type: script, config: { command: echo tick }, stop_if: unchanged }
  - { type: message, config: { target: user } }
`,
  "agents/writer.yaml": `system_prompt: You are the writer.
tools: [memory]
`,
  "agents/survey.yaml": `tools: [bash]
approve: [bash]
steps:
  - type: code
    config:
      source: |
        const first = await agent("Go.", { system_prompt: "You are quick." });
        log("One is done.");
        return [first, await agent("Go.", { system_prompt: "You are the worker." })];
`,
  "replies.yaml": `- when: You are the writer
  replies:
    - calls: [{ name: remember, input: { text: The logo is teal., scope: agent } }]
    - I have seen both.
    - The first draft.
- when: You are the lead
  replies:
    - Hello. 日本語
    - calls:
        - { name: create_agent, input: { system_prompt: You are quick., prompt: Go. } }
        - { name: await_agent, input: { agent_id: lead.1 } }
        - { name: create_agent, input: { system_prompt: You are the middle., prompt: Go. } }
    - Waiting.
    - All done.
- when: You are quick
  replies: [Quick is done.]
- when: You are the middle
  replies:
    - calls:
        - { name: create_agent, input: { system_prompt: You are the worker., prompt: Go. } }
        - { name: await_agent, input: { agent_id: lead.2.1 } }
    - The middle is done.
- when: You are the worker
  replies:
    - calls: [{ name: bash, input: { command: echo approved >> effects } }]
    - The worker is done.
`,
};

const home = mkdtempSync(join(tmpdir(), "atn-home-"));
for (const [path, text] of Object.entries(FILES)) {
  mkdirSync(dirname(join(home, path)), { recursive: true });
  writeFileSync(join(home, path), text);
}

const atn = await createAtn({ home, env: { PATH: process.env.PATH }, onApproval() {} });
await atn.run("clock");
await atn.run("lead", "Say hello.");
await atn.deactivateAgent({ agent_id: "clock" });
await atn.sendMessage({ agent_id: "clock", content: "Kept for later.", type: "trigger" });

const logo = await sharp({ create: { width: 8, height: 8, channels: 3, background: "teal" } })
  .png()
  .toBuffer();
const attachments = [
  { name: "logo.png", data: logo },
  { name: "brief.txt", data: Buffer.from("Write about herons.") },
];
await atn.remember({ text: "I prefer short answers." });
await atn.run("writer", "Look at these.", { conversation: "post", attachments });
const fork = await atn.forkConversation({ conversation: "writer#1" });
await atn.run("writer", "Draft it.", { conversation: fork.conversation });

await atn.startRun({ agent_id: "lead", message: "Do the work." });
await atn.startRun({ agent_id: "survey" });
while ((await atn.listApprovals()).length < 2 || (await atn.getStatus()).executions.running);
await atn.close();

for (const path of [...Object.keys(FILES), "atn.db"]) cpSync(join(home, path), join(target, path));
rmSync(home, { recursive: true });
