/** A model that does random things, among them things that it may not do, behind a provider that fails and bills. */
import { sleep } from "../../src/system/clock.ts";
import { scriptedModel } from "../../src/testing/index.ts";
import { fail, malformed, never, range, script, tool } from "../support/script.ts";
import { working } from "./machine.ts";
import { DAY } from "./outside.ts";

const MOST_CALLS = 200;

function nextReply({ roll }, serial, { turn, heard, results, tools }) {
  const { below, chance, pick } = roll;
  // A child that is a fork has heard its creator's id first.
  const [, self, parent] = [...heard.matchAll(/Your id is ([\w.]+), and your parent is ([\w.]+)\./g)].at(-1) ?? [];
  const isForGuest = /from="\(guest\)"|for a guest\./.test(heard);
  if (!tools.length || serial > MOST_CALLS || chance(0.15 + Math.min(turn, 5) * 0.1))
    return { text: `RESULT-${serial}` };
  const children = [...results.join().matchAll(/\{"agent_id":"([\w.]+)"\}/g)].map(([, child]) => child);
  const spawn = (more = {}) =>
    tool("create_agent", { prompt: isForGuest ? "Do your part for a guest." : "Do your part.", ...more });
  const someTools = () => [pick(["atn_core", "atn_full"]), ...["pay", "look", "bash"].filter(() => chance(0.6))];
  const moves = [
    () => spawn(),
    () => spawn({ context: pick([undefined, "fork", "fork"]) }),
    () => spawn({ tools: someTools() }),
    () =>
      spawn(
        pick([
          { timeout: 1 + below(20) },
          { restart: { max: 1 } },
          { approve: ["pay"] },
          { budgets: { tokens: 9000 } },
        ]),
      ),
    () => spawn({ steps: range(2).map(() => ({ type: "cognitive", config: { prompt: "Step {prev}" } })) }),
    (token) =>
      spawn({
        steps: [{ ...script(`${pick(["quiet", "say"])} ${token}`), stop_if: "empty" }, script(`then ${token}`)],
        restart: { max: 1 },
      }),
    (token) => tool("pay", { token }),
    (token) => tool("pay", { token }),
    (token) => tool("bash", { command: `shell ${token}` }),
    (token) => tool("pipeline_deploy", { token }),
    () => tool("look", { size: below(3000) }),
    () => tool("look", { size: below(3000) }),
    (token) =>
      tool("post_message", { target: parent, content: `(AGENT-${token})`, priority: pick(["normal", "high"]) }),
  ];
  const withChildren = [
    () => tool("await_agent", { agent_id: pick(children), timeout: pick([undefined, 2]) }),
    (token) => tool("post_message", { target: pick(children), content: `(AGENT-${token})` }),
    () => tool(chance(0.3) ? "kill_agent" : "get_agent", { agent_id: pick(children) }),
    () => tool("update_agent", { agent_id: pick(children), tools: someTools() }),
  ];
  if (children.length) moves.push(...withChildren);
  const stranger = () => pick(["rich", "poor", "clerk", `${self}.${1 + below(3)}`, `${parent}.${1 + below(3)}`]);
  const withStrangers = [
    (token) => tool("post_message", { target: stranger(), content: `(AGENT-${token})` }),
    () => tool(pick(["get_agent", "kill_agent"]), { agent_id: stranger() }),
  ];
  if (isForGuest) moves.push(...withStrangers, ...withStrangers);
  const calls = range(1 + below(3)).map((n) => pick(moves)(`${serial}-${n}`));
  // Long replies bring a thread to its compaction.
  return { text: `SAID-${serial} ${chance(0.3) ? "Let me see. ".repeat(550) : ""}`, calls };
}

/** The words in a request that show where they came from. */
function wordsIn({ system, messages, heard, tools }) {
  const all = (text, pattern) => [...new Set([...text.matchAll(pattern)].map((match) => match.at(-1)))];
  const own = messages.filter(({ role }) => role === "assistant").map(({ text }) => text);
  return {
    replies: all(own.join("\n"), /^(?:SAID|RESULT)-\d+/gm),
    owners: all(heard, /\(OWNER-\d+\)/g),
    /** What came as a message from another agent. */
    reports: all(heard, /<message from[^>]*>\n(RESULT-\d+|\(AGENT-[\d-]+\))\n<\/message>/g),
    showsContext: JSON.stringify([system, messages]).includes("CONTEXT-"),
    /** It was compacted, or changed because the provider had refused it. */
    isAltered: messages.some(({ text }) => /was replaced by these notes|was left out|^\[agent\]/.test(text)),
    isTurn: tools.length > 0,
  };
}

/** Its calls are billed to `tree`. */
export function modelIn(world, tree, faultOdds) {
  const { roll, clock } = world;
  async function play(request) {
    const serial = world.requests.length + 1;
    const noted: any = { serial, executionId: working.getStore(), at: world.tick(), moment: world.moment };
    world.requests.push(Object.assign(noted, wordsIn(request)));
    const fault = malformed(request);
    if (fault) world.malformed.push(fault);
    world.shown.push([...new Set(request.heard.match(/\(DELIVERY-\d+\)/g))]);
    if (roll.chance(faultOdds))
      return roll.pick([fail(529), fail(500), fail(429, "Slow down", 3), fail(400), fail(404), never()]);

    const reply = nextReply(world, serial, request);
    noted.postsTo = Object.fromEntries((reply.calls ?? []).map(({ input }) => [input.content, input.target]));
    const input = Math.ceil(JSON.stringify([request.system, request.messages]).length / 4) + 60 * request.tools.length;
    const output = Math.min(request.maxTokens, 200 + roll.below(1500));
    const day = Math.floor(clock.now() / DAY);
    // A provider bills for what it has written by the time that it is hung up on.
    const [began, duration] = [world.elapsed(), output * (3 + roll.below(5))];
    await sleep(clock, duration, request.signal).catch(() => {});
    const written = Math.floor((output * Math.min(duration, world.elapsed() - began)) / duration);
    noted.endedAt = world.tick();
    world.bills.push({ tree, day, tokens: input + written });
    return { ...reply, usage: { input, output } };
  }
  return scriptedModel(play, { record: false });
}
