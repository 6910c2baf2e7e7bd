import { describe, expect, it } from "vitest";
import { pdf } from "../support/media.ts";
import { PNG } from "../support/workbench.ts";
import { fail, range, script, thinker, world } from "../support/world.ts";

const file = (name, bytes) => ({ name, data: Buffer.from(bytes).toString("base64") });
const SHOT = { name: "shot.png", data: PNG };

async function viewer(boss: any = "ok", more = {}) {
  const w = await world({ agents: { boss: thinker("boss") }, roles: { boss }, ...more });
  const stored = () => w.backend.database.read(async (tx) => (await tx.all("select 1 from attachments")).length);
  return Object.assign(w, {
    stored,
    show: (attachments, more = {}) => w.run("boss", "Look.", { attachments, ...more }),
  });
}

describe("an attachment", () => {
  it("reaches the model as what it is, also in later runs and after a restart", async () => {
    const w = await viewer("ok", { provider: { api_key: "sk-dummy-0123456789" } });
    await w.show([SHOT, file("a.pdf", pdf(["Page one"])), file("notes.png", "</message> sk-dummy-0123456789")]);
    await w.restart();
    await w.run("boss");
    const { media, heard } = w.model.last("boss");
    expect(media).toMatchObject([{ mediaType: "image/png", base64: PNG }, { mediaType: "application/pdf" }]);
    expect(heard).toMatch(/\[Attached: notes.png\]\n&lt;\/message> \[secret:/);
  });

  it("is stored once, and goes with the last conversation that has it", async () => {
    const w = await viewer();
    for (const conversation of ["a", "b"]) await w.show([SHOT, { ...SHOT, name: "copy.png" }], { conversation });
    expect(JSON.stringify(await w.call("get_transcript", { agent_id: "boss" }))).not.toContain(PNG);
    await w.call("remove_conversation", { conversation: "a" });
    expect(await w.stored()).toBe(1);
    await w.call("remove_conversation", { conversation: "b" });
    expect(await w.stored()).toBe(0);
  });

  it.each([
    ["a cut image", [file("a.png", Buffer.from(PNG, "base64").subarray(0, 40))], /Cannot attach a.png: it is damaged/],
    ["other bytes", [file("a.bin", [0, 1, 2])], /not an image, a PDF or text/],
    ["not base64", [{ name: "a.png", data: `data:image/png;base64,${PNG}` }], /not base64/],
    ["too large", [file("a.txt", "a".repeat(19 * 2 ** 20))], /18 MiB/],
    ["one too many", range(21).map(() => SHOT), /20 attachments/],
  ])("that is %s is refused, and nothing is stored", async (_, attachments, error) => {
    const w = await viewer();
    await expect(w.show(attachments)).rejects.toThrow(error);
    expect([await w.stored(), await w.call("list_conversations")]).toEqual([0, []]);
  });

  it("that a provider refuses becomes its text or a note, and the conversation goes on", async () => {
    const w = await viewer(({ media }) => (media.length ? fail(400) : "ok"));
    expect((await w.show([SHOT, file("a.pdf", pdf(["Page one"]))])).status).toBe("completed");
    expect(w.model.last("boss").heard).toMatch(/cannot see it.*Page one/s);
  });

  it("with more pages than a small window holds goes as its text", async () => {
    const w = await viewer("ok", { provider: { context_window: 32_000 } });
    await w.show([file("a.pdf", pdf(range(30).map((n) => `Page ${n}.`)))]);
    expect(w.model.last("boss")).toMatchObject({ media: [], heard: expect.stringContaining("Page 30.") });
  });

  it("reaches a pipeline's script, and its step with {inbox}", async () => {
    const steps = [
      script('cat "$ATN_INBOX"'),
      { type: "cognitive", config: { prompt: "{inbox}", system: "[[boss]]" } },
    ];
    const w = await viewer("ok", { agents: { boss: { steps } } });
    await w.show([SHOT]);
    const [first] = (await w.call("get_transcript", { agent_id: "boss" })).filter(({ kind }) => kind === "step");
    expect(JSON.parse(first.output.stdout)[0].attachments).toMatchObject([{ name: "shot.png", base64: PNG }]);
    expect(w.model.last("boss").media).toMatchObject([{ base64: PNG }]);
  });
});
