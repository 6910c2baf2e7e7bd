/** A model that does random things, among them things that it may not do, behind a provider that fails and bills. */
import { sleep } from "../../src/system/clock.ts";
import { scriptedModel } from "../../src/testing/index.ts";
import { fail, malformed, never, range, script, tool } from "../support/script.ts";
import { DAY } from "./outside.ts";

const MOST_CALLS = 150;

function nextReply({ roll, calls: serial }, { turn, heard, results, tools }) {
  const { below, chance, pick } = roll;
  const parent = /Your id is [\w.]+, and your parent is ([\w.]+)\./.exec(heard)?.[1];
  if (!tools.length || serial > MOST_CALLS || chance(0.15 + turn * 0.1)) return { text: `RESULT-${serial}` };
  const children = [...results.join().matchAll(/\{"agent_id":"([\w.]+)"\}/g)].map(([, child]) => child);
  const spawn = (more = {}) => tool("create_agent", { prompt: "Do your part.", ...more });
  const someTools = () => [pick(["atn_core", "atn_full"]), ...["pay", "look", "bash"].filter(() => chance(0.6))];
  const moves = [
    () => spawn(),
    () => spawn(),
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
  const calls = range(1 + below(3)).map((n) => pick(moves)(`${serial}-${n}`));
  // Long replies bring a thread to its compaction.
  return { text: chance(0.3) ? "Let me see. ".repeat(550) : "", calls };
}

/** Its calls are billed to `tree`. */
export function modelIn(world, tree, faultOdds) {
  const { roll, clock } = world;
  async function play(request) {
    world.calls++;
    const fault = malformed(request);
    if (fault) world.malformed.push(fault);
    world.shown.push([...new Set(request.heard.match(/\(DELIVERY-\d+\)/g))]);
    if (roll.chance(faultOdds))
      return roll.pick([fail(529), fail(500), fail(429, "Slow down", 3), fail(400), fail(404), never()]);

    const reply = nextReply(world, request);
    const input = Math.ceil(JSON.stringify([request.system, request.messages]).length / 4) + 60 * request.tools.length;
    const output = Math.min(request.maxTokens, 200 + roll.below(1500));
    const day = Math.floor(clock.now() / DAY);
    // A provider bills for what it has written by the time that it is hung up on.
    const [began, duration] = [world.elapsed(), output * (3 + roll.below(5))];
    await sleep(clock, duration, request.signal).catch(() => {});
    const written = Math.floor((output * Math.min(duration, world.elapsed() - began)) / duration);
    world.bills.push({ tree, day, tokens: input + written });
    return { ...reply, usage: { input, output } };
  }
  return scriptedModel(play, { record: false });
}
