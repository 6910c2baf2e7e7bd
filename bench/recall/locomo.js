/**
 * How much of a question's evidence `recall` shows: `locomo.js PATH/locomo10.json [POSTGRES_URL]`, after a build.
 *
 * The data is LoCoMo (github.com/snap-research/LoCoMo, CC BY-NC 4.0), by Adyasha Maharana, Dong-Ho Lee, Sergey Tulyakov,
 * Mohit Bansal, Francesco Barbieri and Yuwei Fang: "Evaluating Very Long-Term Conversational Memory of LLM Agents", 2024.
 * The questions and their evidence are theirs. It is not part of this repository.
 */
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createAtn } from "../../dist/index.js";
import { scriptedModel } from "../../dist/testing/index.js";

/** The ranking was tuned on these, so they are reported apart. */
const TUNED_ON = 3;

/** How a session's turns become a conversation, as pairs of the owner's message and the model's reply. */
const LAYOUTS = {
  dialogue: (turns) => turns.flatMap((turn, at) => (at % 2 ? [] : [[turn, turns[at + 1] ?? "ok"]])),
  messages: (turns) => turns.map((turn) => [turn, "ok"]),
  pasted: (turns) => [[turns.join("\n"), "ok"]],
};

const [path, database] = process.argv.slice(2);
if (!path) throw new Error("Give the path of locomo10.json.");
const samples = JSON.parse(readFileSync(path, "utf8"));
const flat = (text) => text.replace(/\s+/g, " ").trim();
const mean = (numbers) => numbers.reduce((sum, each) => sum + each, 0) / numbers.length;

let play;
const home = mkdtempSync(join(tmpdir(), "atn-locomo-"));
const atn = await createAtn({
  home,
  config: { ...(database && { database }) },
  providers: { main: scriptedModel((request) => play(request), { record: false }) },
  agents: Object.keys(LAYOUTS).flatMap((layout) =>
    samples.map((_, at) => ({ id: `${layout}${at}`, tools: ["memory"] })),
  ),
});

/** Each question is asked by a model's own call, in a conversation that is removed before the next. */
async function recalled(agent, query) {
  play = ({ results }) => results[0] ?? { calls: [{ name: "recall", input: { query, limit: 10 } }] };
  const { output, conversation } = await atn.run(agent, "Look it up.", { conversation: "question" });
  await atn.removeConversation({ conversation });
  return output.text;
}

async function measure(agent, layout, { conversation, qa }) {
  const sessions = Object.entries(conversation).filter(([name]) => /^session_\d+$/.test(name));
  for (const [name, turns] of sessions) {
    for (const [message, reply] of layout(turns.map(({ speaker, text }) => `${speaker}: ${text}`))) {
      play = () => reply;
      await atn.run(agent, message, { conversation: name });
    }
  }
  const texts = new Map(sessions.flatMap(([, turns]) => turns.map(({ dia_id, text }) => [dia_id, flat(text)])));
  const rows = [];
  for (const { question, evidence, category } of qa) {
    const wanted = [...new Set(evidence.join(" ").match(/D\d+:\d+/g))].flatMap((id) => texts.get(id) ?? []);
    if (category > 4 || !wanted.length) continue;
    const shown = await recalled(agent, question);
    const found = wanted.filter((text) => flat(shown).includes(text)).length;
    rows.push({ found, wanted: wanted.length, chars: shown.length });
  }
  return rows;
}

function summary(rows) {
  return {
    questions: rows.length,
    "evidence, mean of questions": mean(rows.map(({ found, wanted }) => found / wanted)).toFixed(3),
    "of all turns": (mean(rows.map(({ found }) => found)) / mean(rows.map(({ wanted }) => wanted))).toFixed(3),
    characters: Math.round(mean(rows.map(({ chars }) => chars))),
  };
}

try {
  const table = {};
  for (const [name, layout] of Object.entries(LAYOUTS)) {
    const rows = [];
    for (const [at, sample] of samples.entries()) rows.push(await measure(`${name}${at}`, layout, sample));
    table[`${name}, tuned on`] = summary(rows.slice(0, TUNED_ON).flat());
    table[`${name}, held out`] = summary(rows.slice(TUNED_ON).flat());
  }
  console.table(table);
} finally {
  await atn.close();
  rmSync(home, { recursive: true, force: true });
}
