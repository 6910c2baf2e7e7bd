/** What the owner and their guests say, in which conversations and from where, and how the owner rearranges those. */
import { join } from "node:path";

const FOLDERS = ["shop", "blog", "garden"];
const REFUSALS = /is at work|is archived already|wrote nothing|There is no execution|has a conversation named/;

/** `beforeRemoval` is called while all that a removal is about to delete is still there. */
export function talkOf(m, world, home, beforeRemoval) {
  const { pick, chance } = world.roll;
  const notes = {
    /** Each message: its `word`, what was `asked`, its `receipt`, and the tick `at` which it was sent. */
    said: [],
    /** Each fork, reset and removal that was granted: the conversation that it was done `to`, and the one that it `made`. */
    changes: [],
    /** The runs that the owner waits for. */
    runs: [],
  };
  /** The conversations that the owner has been told of, and has not removed, each with its agent. */
  const known = new Map();
  let listed = [];
  const folder = () => join(home, pick(FOLDERS));
  const anyAgent = () => pick(["rich", "rich", "rich", "poor", "clerk"]);
  const anyKnown = () => pick([...known]) ?? [];

  async function say(operation, asked) {
    const word = `(OWNER-${notes.said.length})`;
    const at = world.tick();
    const text = operation === "start_run" ? { message: word } : { content: word };
    const receipt = await m.call(operation, { ...asked, ...text }, word);
    if (receipt.conversation && !asked.agent_id.includes(".")) known.set(receipt.conversation, asked.agent_id);
    notes.said.push({ word, asked, receipt, at });
    return notes.said.at(-1);
  }

  async function run(asked) {
    if ((await m.call("get_agent", { agent_id: asked.agent_id })).status === "stopped") return;
    const context = pick([undefined, undefined, { of: "CONTEXT-A" }, { of: "CONTEXT-B" }]);
    const said = await say("start_run", { ...asked, context });
    notes.runs.push(Object.assign(said, { started: said.receipt }));
  }

  /** An agent, with a folder, a name, both or neither, or with the id of one of its conversations. */
  function anyAddress() {
    const [conversation, agent_id] = anyKnown();
    const cwd = chance(0.8) ? folder() : undefined;
    if (conversation && chance(0.35)) return { agent_id, conversation, cwd };
    return { agent_id: anyAgent(), cwd, conversation: pick([undefined, undefined, "plans", "notes"]) };
  }

  async function change(kind, to, request, more = {}) {
    const wasAtWork = listed.some(({ id, status }) => id === to && status !== "idle");
    try {
      const { conversation: made } = await m.insist(request);
      notes.changes.push({ kind, to, made, wasAtWork, at: world.tick(), ...more });
      if (made) known.set(made, known.get(to));
      else known.delete(to);
      return made;
    } catch (error) {
      if (!REFUSALS.test(error.message)) throw error;
    }
  }

  const acts = {
    ask: () => run(anyAddress()),
    tell: () => say("send_message", { ...anyAddress(), priority: pick(["low", "high", "high"]) }),
    serve: () => run({ agent_id: anyAgent(), from: pick(["ann", "bob"]), conversation: pick([undefined, "plans"]) }),

    /** Two runs at once, which may want different contexts. */
    async hurry() {
      const address = anyAddress();
      await run(address);
      await run(address);
    },

    async fork() {
      const [conversation, agent_id] = anyKnown();
      if (!conversation) return;
      const history = await m.call("get_transcript", { agent_id, conversation, limit: 1000 });
      const before = chance(0.4) ? pick(history)?.execution_id : undefined;
      const name = pick([undefined, undefined, "plans"]);
      const request = (atn) => atn.call("fork_conversation", { conversation, before, name });
      const made = await change("fork", conversation, request, { before, name });
      if (made && chance(0.7)) await run({ agent_id, conversation: made, cwd: folder() });
    },

    async reset() {
      const [conversation, agent_id] = anyKnown();
      if (conversation)
        await change("reset", conversation, (atn) => atn.call("reset_conversation", { agent_id, conversation }));
    },

    async remove() {
      const sources = notes.changes.filter(({ kind, to }) => kind === "fork" && known.has(to));
      const conversation = pick(sources)?.to ?? anyKnown()[0];
      if (!conversation) return;
      await change("removal", conversation, async (atn) => {
        await beforeRemoval();
        return atn.call("remove_conversation", { conversation }, { idempotencyKey: conversation });
      });
      const fork = sources.find(({ to, made }) => to === conversation && known.has(made))?.made;
      if (fork) await run({ agent_id: known.get(fork), conversation: fork });
    },
  };
  const choices = [...Object.keys(acts), "ask", "ask", "tell", "serve", "fork", "fork", "remove"];

  return {
    notes,
    send: (agent_id, priority) => say("send_message", { agent_id, priority }),
    async talk() {
      listed = await m.call("list_conversations", {});
      // An archived one that is empty expires.
      for (const id of known.keys()) if (!listed.some((each) => each.id === id)) known.delete(id);
      await acts[pick(choices)]();
    },
  };
}
