import { existsSync } from "node:fs";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, it } from "vitest";
import { diagnose } from "../../src/sandbox/sandbox.ts";
import { TOKEN, telegram } from "../channels/telegram.ts";
import { put, until } from "../cli/support.ts";
import { unruly } from "../support/connectors.ts";
import { serve } from "../support/machine.ts";
import { read } from "../support/pages.ts";
import { installed, requires } from "../support/requires.ts";
import { tool } from "../support/script.ts";
import { reader } from "./reader.ts";

it("a first agent goes from the demo to a model's API", async () => {
  const { follow, requests, url } = await reader(() => "A quiet week.");
  const replace = { "npm ci\nnpm link": "true", "http://127.0.0.1:8080": url, "mktemp -d": "mktemp -d -p ~" };
  await follow("first-agent", { replace });
  expect(requests.map(({ text }) => text)).toEqual(
    ["You are the editor", "billing.conf"].map((text) => expect.stringContaining(text)),
  );
});

it("an assistant pairs with a phone, and remembers what it is told there", async () => {
  const phone = await telegram();
  const note = tool("remember", { text: "The owner is vegetarian." });
  const { follow } = await reader(({ results }) => (results.length ? "Noted." : note), { TELEGRAM_TOKEN: TOKEN });
  await follow("assistant", {
    replace: { "--agent assistant": `--agent assistant --api-url ${phone.entry.api_url}` },
    meanwhile: { "atn channels add": async (output) => phone.say(await until(() => /start=(\S+)/.exec(output())[1])) },
    after: {
      async "atn serve"() {
        phone.say("I'm vegetarian.");
        await until(() => expect(phone.sent.at(-1).text).toBe("Noted."));
      },
    },
  });
});

it("a workflow counts what its children find", async () => {
  const { follow, requests } = await reader(({ text, results: [review] }) => {
    if (!review) return tool("read_file", { path: /Read (\w+\.txt)/.exec(text)[1] });
    return JSON.stringify({ topic: review.includes("parcel") ? "delivery" : "quality" });
  });
  await follow("workflow");
  expect(requests).toHaveLength(6);
});

requires("curl")("with curl,", () => {
  it("a monitor calls the model only when its page has changed, and tells the phone", async () => {
    const pushed = [];
    const ntfy = await serve(async (request, response) => {
      if (request.method === "POST") pushed.push(((await json(request)) as any).message);
      response.end();
    });
    const { follow, requests } = await reader(({ last }) => (last.includes("is down") ? "It is down." : "It is up."));
    await follow("monitor", { replace: { "https://ntfy.sh/": ntfy.url } });
    await until(() => expect(pushed.at(-1)).toBe("monitor:\nIt is down."));
    expect(requests).toHaveLength(2);
  });
});

requires("git, curl and a sandbox", installed("git") && installed("curl") && (await diagnose()).ok)(
  "in a sandbox,",
  () => {
    it("a coding day undoes a fix, and the hook sends back an agent that stops too soon", async () => {
      const fix = tool("edit_file", { path: "cart.mjs", old_string: "a + b)", new_string: "a + b, 0)" });
      const { follow, requests, root } = await reader(({ text, results }) => {
        const isLazy = text.includes("fix the cause") && !text.includes("empty array");
        return isLazy || results.length ? "Fixed." : fix;
      });
      await follow("coding");
      expect(requests[0].text).toContain("Never weaken a test.");
      expect(requests).toHaveLength(2 + 3);
      expect(read(join(root, "shop/cart.mjs"))).toContain("a + b, 0)");
    });

    it("a project of Claude Code's works as it is, and a hook refuses a push", async () => {
      const push = tool("bash", { command: "echo git push" });
      const { follow, requests, root } = await reader(({ last }) => (last.includes("Push this") ? push : "Done."));
      const files = {
        "CLAUDE.md": "Prices are in cents.",
        "../.claude/CLAUDE.md": "Call me Sam.",
        ".claude/skills/release/SKILL.md": "---\ndescription: Cuts a release\n---\nTag it.",
        ".claude/commands/review.md": "Review $ARGUMENTS.",
        ".claude/agents/auditor.md": "---\ndescription: Finds leaks\ntools: Read\n---\nLook.",
        ".mcp.json": { mcpServers: { orders: unruly() } },
      };
      for (const [path, content] of Object.entries(files)) put(join(root, "checkout", path), content);
      await follow("claude-code");
      for (const text of ["Prices are in cents.", "Call me Sam.", "Cuts a release", "Finds leaks"]) {
        expect(requests[0].text).toContain(text);
      }
      expect(requests.at(-1).results).toEqual([expect.stringContaining("Do not push.")]);
    });

    it("a home in production backs itself up, and answers a health check", async () => {
      const { follow, root } = await reader(() => "Unused.");
      const systemd = /^systemctl.*^loginctl.*?$/ms.exec(read("docs/guides/production.md"))[0];
      await follow("production", { replace: { [systemd]: "atn serve --port 0" } });
      expect(read(join(root, ".atn/service.env"))).toContain("a-dummy-key");
      expect(existsSync(join(root, "restored/agents/backup.yaml"))).toBe(true);
    });
  },
);
