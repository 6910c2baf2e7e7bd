/** A script's children by the thousand: what each costs, the script's own share, and how soon it is back after a kill. */
import { DatabaseSync } from "node:sqlite";
import { serve } from "../lib/daemon.js";
import { interleave } from "../lib/rounds.js";

const numberOf = ({ role }) => Number(role.split(":")[2]);

async function whole(lab, children) {
  const role = `script:${children}`;
  using place = lab.place();
  lab.furnish(place, role);
  await using daemon = await serve(place, { flags: lab.profiling(`workflow-${children}`) });
  const before = await daemon.report();
  const { ms, calls } = await lab.model.play(role, daemon.run);
  const after = await daemon.report();
  const events = await daemon.api("/log?agent_id=boss.1&limit=50");
  const { cpu_ms: script_ms } = events.findLast(({ type }) => type === "script.progress").data;
  await daemon.stop();

  // The first tenth pays for warming up, which flatters the larger run.
  const tenth = (n) => calls[((n + 1) * children) / 10].at - calls[(n * children) / 10].at;
  return {
    child_ms: ms / children,
    child_cpu_ms: (after.cpu_ms - before.cpu_ms) / children,
    last_over_second: tenth(9) / tenth(1),
    script_share: script_ms / ms,
    peak_bytes: after.peak_bytes,
  };
}

/** From the start of the next process to the request of a child that the script had not started before the kill. */
async function crashed(lab, children) {
  const role = `script:${children}`;
  using place = lab.place();
  lab.furnish(place, role);
  await using first = await serve(place);
  const [killed, resumed] = [Promise.withResolvers(), Promise.withResolvers()];
  let created = Number.POSITIVE_INFINITY;
  let figures;

  function onCall(nth, request) {
    if (nth === children * 0.9) killed.resolve(first[Symbol.asyncDispose]());
    if (numberOf(request) >= created) resumed.resolve(performance.now());
  }

  async function work() {
    const { execution_id } = await first.api("/agents/boss/runs", { message: "Begin.", cwd: place.workspace });
    await killed.promise;
    created = childrenIn(place);
    const startedAt = performance.now();
    await using next = await serve(place);
    const resume_ms = (await next.whileAlive(resumed.promise)) - startedAt;
    figures = { resume_ms, resume_cpu_ms: (await next.report()).cpu_ms };
    return await next.resultOf(execution_id);
  }

  await lab.model.play(role, work, onCall, 1, { mayRepeat: true });
  return figures;
}

function childrenIn({ store }) {
  using database = new DatabaseSync(`${store}/atn.db`, { readOnly: true });
  return database.prepare("select count(*) as n from agents where parent_id = 'boss.1'").get().n;
}

export async function workflow(lab, options) {
  const sizes = options.small ? { few: 50, many: 500 } : { few: 1000, many: 10_000 };
  const measure = (name) => (name === "crash" ? crashed(lab, sizes.many) : whole(lab, sizes[name]));
  return { sizes, ...(await interleave(options, ["few", "many", "crash"], measure)) };
}
