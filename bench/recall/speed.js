/**
 * How long `recall` takes over 100,000 entries, and what indexing them does to another agent: `speed.js [POSTGRES_URL]`,
 * after a build. The words are made up, and are as unevenly common as those of a real language.
 */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { readConfig } from "../../dist/definitions/config.js";
import { createAtn } from "../../dist/index.js";
import { openBackend } from "../../dist/runtime/backend.js";
import * as entries from "../../dist/store/entries.js";
import { scriptedModel } from "../../dist/testing/index.js";

const [CONVERSATIONS, ENTRIES_EACH, WORDS_EACH, VOCABULARY, QUERIES] = [200, 500, 25, 30_000, 100];

let seed = 1;
function random() {
  seed = (seed * 48_271) % 2_147_483_647;
  return seed / 2_147_483_647;
}
/** By Zipf's law, so the first few are in most entries. */
const word = () => `w${Math.floor(VOCABULARY ** random())}`;
const words = (count) => Array.from({ length: count }, word).join(" ");

async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

function summary(times) {
  const sorted = times.toSorted((a, b) => a - b);
  const at = (share) => Number(sorted[Math.floor(share * (sorted.length - 1))].toFixed(1));
  return { count: times.length, "median ms": at(0.5), "95% ms": at(0.95), "most ms": at(1) };
}

const [database] = process.argv.slice(2);
const home = mkdtempSync(join(tmpdir(), "atn-recall-"));
const open = () =>
  createAtn({
    home,
    config: { ...(database && { database }) },
    providers: { main: scriptedModel(() => "ok", { record: false }) },
    agents: [
      { id: "keeper", tools: ["memory"] },
      { id: "other", tools: [], conversation: "fresh" },
    ],
  });

/** Adds the entries straight to the store, as in a home that has just been migrated. */
async function fill(runs) {
  const { config } = await readConfig(home, {});
  const backend = await openBackend(home, { ...config, database });
  for (const { execution_id: id, conversation } of runs) {
    await backend.database.transact(async (tx) => {
      for (let n = 0; n < ENTRIES_EACH; n++) {
        const message = { id: 0, source: "user", kind: "post", type: "work", content: words(WORDS_EACH), data: null };
        await entries.append({ ...tx, now: Date.now() }, { id, agent_id: "keeper" }, conversation, {
          kind: "message",
          message,
        });
      }
    });
  }
  await backend.database.close();
}

let atn = await open();
try {
  const runs = [];
  for (let n = 0; n < CONVERSATIONS; n++)
    runs.push(await atn.run("keeper", "Hello.", { conversation: `c${n}`, cwd: home }));
  await atn.close();
  await fill(runs);
  atn = await open();

  const recall = (query) => atn.recall({ agent_id: "keeper", cwd: home, query });
  let indexing;
  const first = timed(() => recall("w1")).then((ms) => (indexing = ms));
  const others = [];
  while (indexing === undefined) others.push(await timed(() => atn.run("other", "Hello.")));
  await first;

  const table = {
    "first recall, which indexes": summary([indexing]),
    "another agent's run meanwhile": summary(others),
  };
  const queries = {
    "recall, 3 words": () => words(3),
    "recall, 8 words": () => words(8),
    "recall, the 5 commonest words": () => "w1 w2 w3 w4 w5",
  };
  for (const [name, query] of Object.entries(queries)) {
    const times = [];
    for (let n = 0; n < QUERIES; n++) times.push(await timed(() => recall(query())));
    table[name] = summary(times);
  }
  console.table(table);
} finally {
  await atn.close();
  rmSync(home, { recursive: true, force: true });
}
