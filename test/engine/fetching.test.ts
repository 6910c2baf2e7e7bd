/** No request leaves the machine: a name is never looked up, and a page comes from a stand-in for the network. */
import { beforeEach, describe, expect, it, vi } from "vitest";
import { hostsNamedIn } from "../../src/core/addresses.ts";
import { child, inOrder, script, thinker, tool, use, world } from "../support/world.ts";

const web = vi.hoisted(() => ({ visits: [], pages: {} }));
vi.mock("undici", async (real) => ({
  ...(await real<object>()),
  async fetch({ href }) {
    web.visits.push(href);
    const { location, html = "A page." } = web.pages[href] ?? {};
    return new Response(html, {
      status: location ? 302 : 200,
      headers: { "content-type": "text/html", ...(location && { location }) },
    });
  },
}));
beforeEach(() => void Object.assign(web, { visits: [], pages: {} }));

const get = (url) => tool("web_fetch", { url });
const OWN = "https://own.invalid/?d=DATA";

function fetching(turns, { agent, roles, agents, ...options }: any = {}) {
  const boss = ({ messages }) => {
    const since = messages.slice(messages.findLastIndex(({ text }) => text.includes('from="user"')));
    const turn = turns[since.filter(({ role }) => role === "assistant").length];
    return turn ? use(...[turn].flat()) : "done";
  };
  return world({
    agents: { boss: thinker("boss", agent), ...agents },
    roles: { boss, ...roles },
    config: { sandbox: true },
    canAsk: false,
    ...options,
  });
}
const pending = (w) => w.until(async () => (await w.call("list_approvals"))[0]);

describe("web_fetch goes ahead unasked", () => {
  it.each([
    ["for a host in network", { agent: { network: ["own.invalid"] } }, "Go."],
    ["for a host in the owner's message", {}, "See www.own.invalid, please."],
    [
      "for a host in the owner's definition",
      { agent: { system_prompt: "[[boss]] Watch https://own.invalid/news" } },
      "Go.",
    ],
    ["where nobody can read local data", { agent: { tools: ["web_fetch", "create_agent"] } }, "Go."],
  ])("%s", async (_, options, message) => {
    await (await fetching([get(OWN)], options)).run("boss", message);
    expect(web.visits).toEqual([OWN]);
  });

  it("for a child, and a later run, of the conversation that named the host", async () => {
    const w = await fetching([child("leaf")], { roles: { leaf: inOrder(use(get(OWN)), "done") } });
    await w.run("boss", "Use own.invalid");
    await w.run("boss", "Again.");
    await w.run("boss", "Again.", { fresh: true });
    expect(web.visits).toEqual([OWN, OWN]);
  });

  it("for an exact link from a page of this run, and no variation of it", async () => {
    web.pages["https://named.invalid/"] = { html: '<a href="https://linked.invalid/a?x=1#top">A</a>' };
    web.pages["https://linked.invalid/a?x=1"] = { html: '<a href="../b">B</a>' };
    const wanted = ["https://named.invalid/", "https://linked.invalid/a?x=1", "https://linked.invalid/b"];
    await (await fetching([...wanted, "https://linked.invalid/b?DATA"].map(get))).run("boss", "named.invalid");
    expect(web.visits).toEqual(wanted);
  });
});

describe("web_fetch needs a yes", () => {
  const blind = { tools: ["web_fetch"] };
  it.each([
    ["for an address of the model's making", {}, {}],
    ["for a host in piped text", {}, { piped: "own.invalid" }],
    [
      "for a host that a parent agent named",
      { turns: [child("leaf", { prompt: "Fetch own.invalid" })], roles: { leaf: inOrder(use(get(OWN)), "done") } },
      {},
    ],
    ["once something has been piped in", { agent: blind }, { piped: "DATA" }],
    ["if it can read other agents' output", { agent: { tools: ["web_fetch", "get_output"] } }, {}],
    [
      "if another agent of its tree can read files",
      { agent: blind, agents: { job: { parent_id: "boss", steps: [script("true")] } } },
      {},
    ],
  ])("%s", async (_, { turns = [get(OWN)], ...options }: any, more) => {
    const w = await fetching(turns, options);
    await w.run("boss", "Go.", more);
    expect([web.visits, (await w.log("approval.requested")).map(({ data }) => data.hosts)]).toEqual([
      [],
      [["own.invalid"]],
    ]);
  });

  it("where a redirect leads, or a page only repeats what it was sent", async () => {
    const echo = `https://named.invalid/?q=${encodeURIComponent(OWN)}`;
    web.pages["https://named.invalid/go"] = { location: OWN };
    web.pages[echo] = { html: `<a href="${OWN}">Yours</a>` };
    await (await fetching(["https://named.invalid/go", echo, OWN].map(get))).run("boss", "named.invalid");
    expect(web.visits).toEqual(["https://named.invalid/go", echo]);
  });

  it("and then fetches without being called again, and keeps its neighbours' results in order", async () => {
    const w = await fetching([[get("https://named.invalid/"), get(OWN), get("https://other.invalid/")]], {
      canAsk: true,
    });
    const started = await w.start("boss", "named.invalid");
    const { id } = await pending(w);
    await w.crash();
    await w.call("approve", { approval_id: id });
    await w.call("deny", { approval_id: (await pending(w)).id, reason: "NOT-THAT" });
    await w.result(started);
    expect(w.model.last("boss").results).toEqual(["A page.", "A page.", expect.stringMatching(/NOT-THAT/)]);
    expect(web.visits).toEqual(["https://named.invalid/", OWN]);
  });

  it("only once in a workspace after always, until that is taken back", async () => {
    const w = await fetching([get(OWN)], { canAsk: true });
    const started = await w.start("boss");
    await w.call("approve", { approval_id: (await pending(w)).id, always: true });
    await w.result(started);
    await w.restart({ canAsk: false });
    await w.run("boss");
    await w.run("boss", "Go.", { cwd: w.root });
    expect([web.visits.length, await w.call("list_hosts")]).toMatchObject([
      2,
      [{ host: "own.invalid", workspace: w.dir }],
    ]);
    await w.call("revoke_host", { host: "own.invalid" });
    await w.run("boss");
    expect([web.visits.length, await w.call("list_hosts")]).toEqual([2, []]);
  });
});

it("a file, an e-mail address and a call of a method name no host", () => {
  const text =
    "Read README.md and src/a.io, mail me@mail.com, call x.map(f), see (https://A.example/x), and docs.example.org.";
  expect(hostsNamedIn(text)).toEqual(["a.example", "docs.example.org"]);
});
