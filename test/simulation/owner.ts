/** The owner, who follows the events, answers requests, waits for runs and meddles, and notes what they did and saw. */
import { RICH_TOOLS } from "./fleet.ts";
import { DAY, HOUR } from "./outside.ts";
import { talkOf } from "./talk.ts";

const OPEN = ["queued", "running", "waiting"];

export function ownerOf(m, world, fleet, home, keepRecord) {
  const { roll, clock } = world;
  const { send, talk, notes: talkNotes } = talkOf(m, world, home, () => settle().then(keepRecord));
  const notes = {
    ...talkNotes,
    /** Each has the `moment` in which it happened, and the time that had `elapsed`. */
    events: [],
    deliveries: [],
    answers: [],
    updates: [],
    unscheduledAt: 0,
  };
  /** Requests for approval that the owner has had time to think about. */
  const due = [];
  let commitsSeen = -1;

  async function readEvents() {
    if (commitsSeen === m.commits) return;
    commitsSeen = m.commits;
    for (;;) {
      const page = await m.call("list_events", { after: notes.events.at(-1)?.id ?? 0, limit: 1000 });
      for (const event of page) {
        notes.events.push({ ...event, moment: world.moment, elapsed: world.elapsed() });
        if (event.type === "approval.requested") clock.after(roll.below(8000), () => due.push(event.data.approval_id));
      }
      if (page.length < 1000) return;
    }
  }

  async function answer(approval_id) {
    const request = (await m.call("list_approvals", {})).find(({ id }) => id === approval_id);
    if (!request) return;
    const verdict = roll.pick(["once", "once", "once", "once", "no", "no", "for the run"]);
    try {
      if (verdict === "no") await m.call("deny", { approval_id });
      else await m.call("approve", { approval_id, for_run: verdict === "for the run" });
    } catch (error) {
      // After a crash, the request may have been cancelled before the answer was given again.
      if (/already cancelled/.test(error.message)) return;
      throw error;
    }
    const { tool, input, execution_id: executionId } = request;
    notes.answers.push({ verdict, tool, token: input.token ?? input.command, executionId, moment: world.moment });
  }

  function waitFor(run) {
    run.isWaiting = true;
    m.atn
      .call("get_result", run.started)
      .then(
        (result) => OPEN.includes(result.status) || Object.assign(run, { result, moment: world.moment }),
        (error) => error.code === "unavailable" || Object.assign(run, { result: { error: error.message } }),
      )
      .finally(() => (run.isWaiting = false));
  }

  /** Ends a moment: resolves once neither ATN nor the owner has more to do without time passing. */
  async function settle() {
    for (;;) {
      await m.settle();
      const unwatched = notes.runs.find(({ result, isWaiting }) => !result && !isWaiting);
      if (unwatched) waitFor(unwatched);
      else if (due.length) await answer(due.shift());
      else break;
    }
    await readEvents();
    world.moment++;
  }

  const anyAgent = async () => roll.pick(await m.call("list_agents", {})).id;
  const anyThinker = async () => roll.pick((await m.call("list_agents", {})).filter(({ id }) => id !== "deploy")).id;
  const toAnyAgent = (name) => async () => m.call(name, { agent_id: await anyAgent() });

  async function change(agent_id, fields) {
    await m.call("update_agent", { agent_id, ...fields });
    // The program supplies its agents again at each start.
    const at = fleet.agents.findIndex(({ id }) => id === agent_id);
    const merged = Object.entries({ ...fleet.agents[at], ...fields });
    fleet.agents[at] = Object.fromEntries(merged.filter(([, value]) => value !== null));
  }

  async function unschedule() {
    notes.unscheduledAt = world.elapsed();
    for (const { id, schedule } of fleet.agents) if (schedule) await change(id, { schedule: null });
  }

  const acts = {
    send: async () => send(await anyThinker(), roll.pick(["low", "high", "urgent"])),
    kill: toAnyAgent("kill_agent"),
    interrupt: toAnyAgent("interrupt_agent"),
    activate: toAnyAgent("activate_agent"),
    restart: () => m.restart(),
    release: () => world.version++,
    jump: () => world.jump(roll.pick([1, -1]) * roll.pick([20_000, HOUR, DAY, 365 * DAY])),

    async run() {
      if ((await m.call("get_agent", { agent_id: "deploy" })).status === "stopped") return;
      notes.runs.push({ started: await m.call("start_run", { agent_id: "deploy" }) });
    },

    /** Few ids are drawn from, so some deliveries are repeats. */
    async deliver() {
      const id = `(DELIVERY-${roll.below(4)})`;
      const receipt = await m.insist((atn) => atn.webhooks.deliver("clerk", { id, event: "push", body: { id } }));
      notes.deliveries.push({ id, messageId: receipt.message_id });
    },

    /** Takes tools from `rich`, or gives them back. */
    async update() {
      const tools = RICH_TOOLS.filter((name) => name === "atn_full" || roll.chance(0.4));
      await change("rich", { tools });
      notes.updates.push({ agentId: "rich", tools, moment: world.moment });
    },
  };
  const likelier = ["send", "send", "run", "deliver", "deliver", "update", "jump"];
  const choices = [...Object.keys(acts), ...likelier];

  return { notes, settle, send, talk, unschedule, meddle: () => acts[roll.pick(choices)]() };
}
