import { rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { inOrder, never, range, script, thinker, tool, use } from "../../support/script.ts";
import {
  eventually,
  follow,
  mark,
  open,
  openFamily,
  pageOn,
  press,
  row,
  say,
  sees,
  shows,
  titles,
} from "../browser.ts";
import { startDaemon } from "../daemon.ts";

async function choose(page, name) {
  await press(page, "More actions");
  await page.getByRole("menuitem", { name }).click();
}

const statusOf = async (d, agent_id) => (await d.call("get_agent", { agent_id })).status;

export const supervising = () =>
  describe("supervising", () => {
    it("finds agents by the page's own words, and shows on a folded row what needs attention", async () => {
      const agents = {
        boss: thinker("boss"),
        broken: { parent_id: "boss", steps: [script("exit 1")] },
        asker: thinker("asker", { parent_id: "boss", approve: ["bash"] }),
        resting: {},
      };
      const { d, page } = await open({
        agents,
        roles: { boss: "Noted.", asker: use(tool("bash", { command: "true" })) },
      });
      await d.run("broken");
      await d.start("asker");
      for (const [word, found] of Object.entries({
        failed: ["boss", "broken"],
        approval: ["boss", "asker"],
        idle: ["boss", "resting"],
      })) {
        await page.getByRole("searchbox").fill(word);
        await eventually(() => titles(page)).toEqual(found);
      }
      await page.getByRole("searchbox").fill("");
      await press(page, "Collapse all");
      await mark(row(page, "boss"), "Error: 1 agent beneath it");
      await mark(row(page, "boss"), "Needs approval: 1 agent beneath it");
    });

    it("opens the agent whose exact name was typed, and not a child or an earlier match", async () => {
      const { d, page } = await open({ agents: { assistant: { name: "The boss's help" }, boss: {} } });
      await d.call("create_agent", { parent_id: "boss", name: "Child" });
      await row(page, "Child").click();
      await shows(page, "Child");
      await page.getByRole("searchbox").fill("Boss");
      await page.keyboard.press("Enter");
      await shows(page, "boss");
    });

    it("keeps the tree's rows in place when agents come and go above them", async () => {
      const agents = Object.fromEntries(range(60).map((index) => [`n${index + 10}`, {}]));
      const { d, page } = await open({ agents: { boss: {}, ...agents } });
      await shows(page, "boss");
      // With an agent open, the tree would scroll to it for a moment after it appears.
      await follow(page, "Inbox");
      await page.reload();
      const height = () => page.getByRole("tree").evaluate((tree) => tree.scrollHeight);
      const short = 61 * 32;
      await eventually(height).toBe(short);
      await page.getByRole("tree").evaluate((tree) => tree.scrollTo(0, 650));
      await row(page, "n40").waitFor();
      const place = async () => (await row(page, "n40").boundingBox()).y;
      const before = await place();
      for (const id of ["a", "b", "c"]) await d.call("create_agent", { id, parent_id: "boss" });
      await eventually(height).toBe(short + 3 * 32);
      expect(await place()).toBe(before);
      await d.call("remove_agent", { agent_id: "n11" });
      await eventually(height).toBe(short + 2 * 32);
      expect(await place()).toBe(before);
    });

    it("says which scheduled children an interrupt leaves on, and can switch them off", async () => {
      const boss = inOrder(use(tool("create_agent", { name: "Night watch", schedule: "1h", prompt: "Look." })), never);
      const { d, page } = await open({ roles: { boss } });
      await shows(page, "boss");
      await d.start("boss");
      await press(page, "Interrupt");
      const dialog = page.getByRole("dialog");
      await sees(dialog, "has a schedule, and goes on");
      await sees(dialog, "Night watch");
      await dialog.getByLabel("Deactivate it too").check();
      await press(dialog, "Interrupt");
      await mark(row(page, "Night watch"), "Stopped");
      expect(await statusOf(d, "boss")).toBe("active");
    });

    it("counts and names what Kill and Remove cover, and leaves a completed child marked so", async () => {
      const { d, page, finish } = await openFamily();
      finish();
      await mark(row(page, "boss"), "Idle");
      const dialog = page.getByRole("dialog");
      await choose(page, "Remove");
      await eventually(() => dialog.innerText()).toMatch(/2 agents beneath it:\s+Survey the coast\s+Count the boats/);
      await press(dialog, "Cancel");
      await choose(page, "Kill");
      await sees(dialog, "2 agents beneath it");
      await press(dialog, "Kill");
      await mark(row(page, "boss"), "Stopped");
      await page.reload();
      await mark(row(page, "Count the boats"), "Completed");
      expect(await statusOf(d, "boss.1.1")).toBe("stopped");
    });

    it("runs once for a double-click, and for a second press after a lost answer", async () => {
      const { d, page } = await open({ agents: { boss: { steps: [script("true")] } } });
      const runs = async () => (await d.call("list_events")).filter(({ type }) => type === "execution.started").length;
      const asked = [];
      page.on(
        "request",
        (request) => request.url().endsWith("/runs") && asked.push(request.headers()["idempotency-key"]),
      );
      const button = page.getByRole("button", { name: "Run", exact: true });
      await button.dblclick({ delay: 100 });
      await sees(page, "Run 1 completed");
      expect([asked.length, await runs(), await page.getByRole("dialog").count()]).toEqual([1, 1, 0]);
      await page.route("**/runs", (route) => route.abort(), { times: 1 });
      await button.click();
      await sees(page, "cannot be reached");
      await button.click();
      await sees(page, "Run 2 completed");
      expect([asked[1] === asked[0], asked[2] === asked[1]]).toEqual([false, true]);
    });

    it("says that an agent's file is broken or gone, also one that never loaded", async () => {
      const { d, page } = await open({ agents: { boss: {}, off: { active: false } } });
      const file = (id) => join(d.home, "agents", `${id}.yaml`);
      await row(page, "off").click();
      rmSync(file("off"));
      await sees(page.getByRole("alert"), "agents/off.yaml, is gone");
      await sees(row(page, "off"), "File gone");
      expect(await page.getByText(/Activate/).count()).toBe(0);
      writeFileSync(file("off"), "active: false\n");
      await page.getByRole("button", { name: "Activate" }).waitFor();
      await page.getByText("File gone").waitFor({ state: "detached" });
      writeFileSync(file("boss"), "tools: [");
      writeFileSync(file("fresh"), "aprove: [bash]\n");
      await sees(row(page, "boss"), "File error");
      await follow(page, "fresh");
      await sees(page.getByRole("main"), 'unknown key "aprove"');
      writeFileSync(file("fresh"), "name: Mended\n");
      await shows(page, "Mended");
    });

    it("says within seconds that the daemon hangs, and takes that back when it goes on", async () => {
      const d = await startDaemon({ agents: { boss: thinker("boss") }, roles: { boss: "Yes." } });
      const answers = [];
      const tunnel = createServer((near) => {
        const far = connect(d.port, "127.0.0.1");
        for (const socket of [near, far]) socket.on("error", () => {});
        near.on("close", () => far.destroy());
        near.pipe(far).pipe(near);
        answers.push(far);
      }).listen(0, "127.0.0.1");
      onTestFinished(() => void tunnel.close());
      const page = await pageOn(d);
      await page.goto(d.link.replace(`:${d.port}`, `:${Object(tunnel.address()).port}`));
      await shows(page, "boss");
      await d.run("boss");
      await sees(page, "Run 1 completed");
      for (const far of answers) far.pause();
      await page.getByText("ATN is not answering").waitFor({ timeout: 12_000 });
      for (const far of answers) far.resume();
      await page.getByText("ATN is not answering").waitFor({ state: "detached" });
    });

    it("stops saying that ATN cannot be reached once it is back", async () => {
      const { d, page } = await open();
      await sees(page, "Nothing here yet");
      await d.stop();
      await say(page, "Hello?");
      await sees(page.getByRole("alert"), "cannot be reached");
      await d.open();
      await sees(page.getByRole("alert"), "ATN is back");
      expect(await page.getByText("cannot be reached").count()).toBe(0);
    });

    it("names the config's path, and the variable that the chosen provider needs", async () => {
      const { d, page } = await open({ keyless: true, config: { defaults: { provider: "openai" } } });
      await sees(page.locator(".setup"), "OPENAI_API_KEY=… atn serve");
      await sees(page.locator(".setup"), join(d.home, "config.yaml"));
      expect(await page.locator(".setup").innerText()).not.toContain("ANTHROPIC");
    });
  });
