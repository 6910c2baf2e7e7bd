/** A daemon under a cap on memory, with a bystander that takes turns in it while a case does its work. */
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { serve } from "../lib/daemon.js";
import { median } from "../lib/rounds.js";
import { startModel } from "./model.js";
import { startSender } from "./sender.js";

/** The heap's cap is the target. The process may go past that, so that a miss still has its figure. */
export const CAPS = { heap_bytes: 1e9, resident_bytes: 2e9 };
const BETWEEN_TURNS_MS = 50;

function furnish({ store }, base_url, agents) {
  const wire = { type: "openai_compat", base_url, api_key: "not-a-real-key", default_model: "scripted" };
  const config = {
    defaults: { provider: "bench" },
    providers: { bench: { ...wire, context_window: 1_000_000, prices: { input: 1, output: 2 } } },
    budgets: { usd: 0 },
    sandbox: false,
  };
  mkdirSync(join(store, "agents"), { recursive: true });
  writeFileSync(join(store, "config.yaml"), JSON.stringify(config));
  for (const [id, spec] of Object.entries({ ...agents, bystander: { tools: [], conversation: "fresh" } })) {
    writeFileSync(join(store, "agents", `${id}.yaml`), JSON.stringify(spec));
  }
}

async function resultOf(daemon, { execution_id }) {
  for (;;) {
    const result = await daemon.api(`/executions/${execution_id}/result`, {});
    if (!["queued", "running", "waiting"].includes(result.status)) return result;
  }
}

const run = async (daemon, id, message) => resultOf(daemon, await daemon.api(`/agents/${id}/runs`, { message }));

/** Runs the bystander again and again. Returns the function that stops it, which throws if any run failed. */
function takeTurns(daemon, times) {
  let isOver = false;
  const going = (async () => {
    do {
      const began = performance.now();
      const { status, error } = await run(daemon, "bystander", "Go on.");
      if (status !== "completed") throw new Error(`the bystander's run ${status}: ${error}`);
      times.push(performance.now() - began);
      await sleep(BETWEEN_TURNS_MS);
    } while (!isOver);
  })();
  going.catch(() => {});
  return () => {
    isOver = true;
    return going;
  };
}

/** Does a case's work, and resolves to what it cost, along with the figures that the work returns. */
export async function perform(home, agents, work, flags) {
  using model = await startModel();
  furnish(home, model.url, agents);
  await using cleanup = new AsyncDisposableStack();
  const sender = cleanup.use(startSender());
  const [turns, reports] = [[], []];
  let daemon;
  let stopTurns;

  async function start({ isTimed }) {
    daemon = cleanup.use(await serve(home, { flags, caps: CAPS }));
    if (!isTimed) {
      await run(daemon, "bystander", "Warm up.");
      await daemon.report();
    }
    stopTurns = takeTurns(daemon, turns);
  }
  async function stop() {
    await stopTurns();
    reports.push(await daemon.report());
    await daemon.stop();
  }

  await start({ isTimed: false });
  const began = performance.now();
  const figures = await work({
    home,
    read: model.read,
    api: (...given) => daemon.api(...given),
    run: (id, message) => run(daemon, id, message),
    resultOf: (receipt) => resultOf(daemon, receipt),
    post: (path, headers, parts) => sender.post(daemon.url, path, headers, parts),
    postAsOwner: (path, parts) =>
      sender.post(daemon.url, `/api${path}`, { authorization: `Bearer ${daemon.token}` }, parts),
    async restart() {
      await stop();
      await start({ isTimed: true });
      return daemon.ready_ms;
    },
  });
  const ms = performance.now() - began;
  await stop();

  const most = (key) => Math.max(...reports.map((report) => report[key]));
  return {
    ms,
    peak_bytes: most("peak_bytes"),
    block_cpu_ms: most("block_cpu_ms"),
    block_ms: most("block_ms"),
    turn_ms: median(turns),
    longest_turn_ms: Math.max(...turns),
    ...figures,
  };
}
