import { expect, it } from "vitest";
import { diagnose } from "../../src/sandbox/sandbox.ts";
import { serve } from "../support/machine.ts";
import { requires } from "../support/requires.ts";
import { inOrder, script, thinker, tool, use, world } from "../support/world.ts";

const sandboxed = requires("sandbox", (await diagnose()).ok);
const curl = (url) => use(tool("bash", { command: `curl -sf ${url}` }));
const pipeline = (url) => use(tool("create_agent", { prompt: "Go.", steps: [script(`curl -sf ${url}`)] }));
const pending = (w) => w.until(async () => (await w.call("list_approvals"))[0]);

async function begin(turns, { network, ...more }: any = {}) {
  const agents = { boss: thinker("boss", { network }) };
  const w = await world({ config: { sandbox: true }, agents, roles: { boss: inOrder(...turns, "done") }, ...more });
  const started = await w.start("boss");
  return { w, lastRequest: () => w.result(started).then(() => w.model.last("boss")) };
}

sandboxed("a host outside `network`", () => {
  it("is opened to the same command by a yes, which outlasts a crash, and to no other", async () => {
    const { url, host, visits } = await serve();
    const { w, lastRequest } = await begin([curl(url), curl(url), curl(`${url}other`)]);
    const asked = await pending(w);
    expect([asked.hosts, asked.input, visits]).toEqual([[host], { command: `curl -sf ${url}` }, []]);
    await w.crash();
    await w.call("approve", { approval_id: asked.id });
    await w.call("deny", { approval_id: (await pending(w)).id, reason: "Not THAT." });
    const { results } = await lastRequest();
    expect(results).toEqual([/now allowed/, /^hello$/, /Not THAT/].map((pattern) => expect.stringMatching(pattern)));
    expect(visits).toEqual(["/"]);
  });

  it("is opened to the whole run, scripts included, by a yes for the run", async () => {
    const { url, visits } = await serve();
    const { w, lastRequest } = await begin([curl(url), curl(`${url}one`), pipeline(`${url}two`)]);
    await w.call("approve", { approval_id: (await pending(w)).id, for_run: true });
    await lastRequest();
    expect(visits).toEqual(["/one", "/two"]);
  });

  it("is asked for by a script that an agent wrote, which then runs again", async () => {
    const [listed, other] = [await serve(), await serve()];
    const { w, lastRequest } = await begin([pipeline(listed.url), pipeline(other.url)], { network: [listed.host] });
    const asked = await pending(w);
    await w.call("approve", { approval_id: asked.id });
    await lastRequest();
    expect([asked.agent, asked.hosts, listed.visits, other.visits]).toEqual(["boss.2", [other.host], ["/"], ["/"]]);
  });

  it.each(["approve", "deny"])(
    "is asked about while the connection waits, so the command need not fail first (%s)",
    async (verdict) => {
      const { url, host } = await serve();
      const { w, lastRequest } = await begin([use(tool("bash", { command: `curl -sf --noproxy '' ${url}` }))]);
      const asked = await pending(w);
      expect([asked.hosts, (await w.statuses()).boss]).toEqual([[host], "running"]);
      await w.call(verdict, { approval_id: asked.id });
      expect((await lastRequest()).results).toEqual([
        expect.stringMatching(verdict === "approve" ? /^hello$/ : /denied/),
      ]);
      expect(await w.log("approval.requested")).toHaveLength(1);
    },
  );

  it("stays closed when there is nobody to ask", async () => {
    const { url, visits } = await serve();
    const { lastRequest } = await begin([curl(url), curl(url), pipeline(url)], { canAsk: false });
    const { results, heard } = await lastRequest();
    for (const text of [results[1], heard]) expect(text).toContain("Nobody can be asked");
    expect(visits).toEqual([]);
  });
});
