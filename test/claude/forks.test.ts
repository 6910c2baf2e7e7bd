import { globSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { textOf } from "../../src/core/conversation.ts";
import { answers, ask, said, setUp, user } from "../providers/support.ts";
import { pdf } from "../support/media.ts";
import { PNG, workbench } from "../support/workbench.ts";
import { KEY, MODULES, mockApi, withSdk } from "./support.ts";

/** The SDK as a bare model. `goOn` adds its next reply to a thread. */
async function sdkModel(script) {
  const api = await mockApi({ other: script });
  const { root: home } = workbench();
  symlinkSync(MODULES, join(home, "node_modules"));
  const providers = setUp({ providers: { claude_max: { base_url: api.url, api_key: KEY } } }, { home });
  const [model] = await providers.chain({ provider: "claude_max" });
  const goOn = async (turns, agentId = "one") => [...turns, said(model, await ask(model, { turns }, { agentId }))];
  return { api, goOn, copies: () => globSync("claude/**/*.jsonl", { cwd: home }) };
}

/** Answers with how many of its replies were resumed, not retold, and with each marked word that it was sent. */
const echo = ({ body, turn }) => `${turn}: ${JSON.stringify(body.messages).match(/\b(ASK|RESULT)-\w+/g)}`.toLowerCase();
const answer = (turns) => textOf(turns.at(-1).parts);

withSdk("conversations that go on from one reply", () => {
  it("each keep their own history, one after the other", async () => {
    const { goOn, copies } = await sdkModel(echo);
    const start = await goOn([user("ASK-0")]);
    const a = await goOn([...start, user("ASK-a")]);
    expect(copies()).toHaveLength(1);
    const b = await goOn([...start, user("ASK-b")]);
    expect(answer(b)).toBe("1: ask-0,ask-b");
    expect(answer(await goOn([...a, user("ASK-a2")]))).toBe("2: ask-0,ask-a,ask-a2");
    expect(answer(await goOn([...b, user("ASK-b2")]))).toBe("2: ask-0,ask-b,ask-b2");
    expect(copies()).toHaveLength(2);
  });

  it("each get only their own results of that reply's calls, at the same time or later", async () => {
    const calls = ["Oslo", "Rome"].map((city) => ({ name: "weather", input: { city } }));
    const { goOn } = await sdkModel((request) => (request.turn ? echo(request) : { calls }));
    const start = await goOn([user("ASK-0")]);
    async function branch(name) {
      const first = await goOn([...start, answers(start.at(-1), { text: `RESULT-${name}` })]);
      const results = `ask-0,result-${name},result-${name}`;
      expect(answer(first)).toBe(`1: ${results}`);
      expect(answer(await goOn([...first, user(`ASK-${name}`)]))).toBe(`2: ${results},ask-${name}`);
    }
    await Promise.all([branch("a"), branch("b")]);
    await branch("c");
  });

  it("are retold to another agent, which then has a conversation of its own", async () => {
    const { goOn } = await sdkModel(echo);
    const start = await goOn([user("ASK-0")]);
    const child = await goOn([...start, user("ASK-child")], "two");
    expect(answer(child)).toBe("0: ask-0,ask-child");
    expect(answer(await goOn([...child, user("ASK-more")], "two"))).toBe("1: ask-0,ask-child,ask-more");
    expect(answer(await goOn([...start, user("ASK-parent")]))).toBe("1: ask-0,ask-parent");
  });
});

withSdk("attachments", () => {
  it("reach the model as an image and a document, and stay in the SDK's conversation", async () => {
    const { goOn, api } = await sdkModel("Seen.");
    const media = [
      { name: "dot.png", media_type: "image/png", base64: PNG },
      { name: "menu.pdf", media_type: "application/pdf", base64: pdf(["Tea"]).toString("base64"), text: "AS-TEXT" },
    ];
    const first = await goOn([{ ...user("Look."), media }]);
    await goOn([...first, { ...user("And these."), media }]);
    const blocks = media.map(({ media_type, base64: data }, index) => ({
      type: index ? "document" : "image",
      source: { type: "base64", media_type, data },
    }));
    const { body, heard } = api.last("other");
    expect(body.messages.flatMap(({ content }) => content).filter(({ source }) => source)).toMatchObject([
      ...blocks,
      ...blocks,
    ]);
    expect(heard).toMatch(/^Look.*And these/s);
    expect(heard).not.toContain("AS-TEXT");
  });
});
