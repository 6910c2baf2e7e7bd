/// <reference types="atn/workflow" />

const files = prev.split("\0").filter(Boolean);
const focus = message || "bugs that would give a wrong result, lose data or crash";

const object = (properties) => ({ type: "object", properties, required: Object.keys(properties) });
const Finding = object({ line: { type: "integer" }, problem: { type: "string" } });
const Findings = object({ findings: { type: "array", items: Finding } });
const Verdict = object({ is_real: { type: "boolean" }, reason: { type: "string" } });

const review = (prompt, name, output_schema) =>
  agent(prompt, { name: name.slice(-200), agent_type: "review", output_schema, timeout: "10m" });

/** What could not be done goes in the report, so that silence never passes for a clean file. */
const gaps = [];

async function check(file, { line, problem }) {
  const place = `${file}:${line}`;
  const prompt = `Another reviewer claims this of ${place}:\n\n${problem}\n\nRead the code, and try to prove it wrong.`;
  try {
    const { is_real, reason } = await review(prompt, `check ${place}`, Verdict);
    if (is_real) log(`${place}: ${problem}`);
    return is_real ? [{ place, problem, reason }] : [];
  } catch (error) {
    gaps.push(`${place} was not checked (${problem}): ${error.message}`);
    return [];
  }
}

async function reviewFile(file) {
  const prompt = `Review ${file}. Look for: ${focus}. Report only what you can point to. No findings is a good answer.`;
  try {
    const { findings } = await review(prompt, `review ${file}`, Findings);
    return (await map(findings, (finding) => check(file, finding), { concurrency: 2 })).flat();
  } catch (error) {
    gaps.push(`${file} was not reviewed: ${error.message}`);
    return [];
  }
}

log(`Reviewing ${files.length} files.`);
const confirmed = (await map(files, reviewFile, { concurrency: 8 })).flat();

const merge = "Merge these findings into one report. Join those with one cause, keep every place, and put the worst first.";
const plainList = () => confirmed.map(({ place, problem }) => `- ${place}: ${problem}`).join("\n");
const report = confirmed.length
  ? await agent(`${merge}\n\n${JSON.stringify(confirmed)}`, { name: "merge", tools: [] }).catch(plainList)
  : `No finding was confirmed in ${files.length} files.`;

return [report, ...gaps.sort()].join("\n\n");
