/** For each task of the shipped suite, a scripted model's replies that solve it, and near misses that must fail. */
import { call } from "../cli/support.ts";

const write = (path, content) => [call("write_file", { path, content }), "Done."];
const bash = (command) => [call("bash", { command }), "Done."];
const json = (path, value) => write(path, JSON.stringify(value));

const CACHE = `module.exports = function createCache({ load, max, ttl, now }) {
  const values = new Map();
  const loading = new Map();
  function touch(key, entry) {
    values.delete(key);
    values.set(key, entry);
    if (values.size > max) values.delete(values.keys().next().value);
  }
  return {
    get(key) {
      const hit = values.get(key);
      if (hit && now() - hit.at < ttl) return touch(key, hit), Promise.resolve(hit.value);
      if (loading.has(key)) return loading.get(key);
      const isCurrent = () => loading.get(key) === promise;
      const promise = (async () => load(key))()
        .then((value) => (isCurrent() && touch(key, { value, at: now() }), value))
        .finally(() => isCurrent() && loading.delete(key));
      loading.set(key, promise);
      return promise;
    },
    invalidate(key) {
      values.delete(key);
      loading.delete(key);
    },
  };
};`;

const IGNORE = String.raw`const literal = (text) => text.replace(/[^\w/]/g, "\\$&");
function compile(line) {
  let text = line.match(/^(?:\\.|[^\\])*?(?= *$)/)[0];
  const negated = text.startsWith("!");
  const folderOnly = text.endsWith("/");
  text = text.slice(Number(negated)).replace(/\/$/, "");
  const anchor = text.includes("/") ? "^" : "(^|/)";
  const source = text.replace(/^\//, "").replace(/\\.|(?<=^|\/)\*\*\/|(?<=\/)\*\*$|\[!?[^\]]+\]|./g, (token) => {
    if (token[0] === "\\") return literal(token[1]);
    if (token[0] === "[" && token.length > 1) return "(?!/)" + token.replace("[!", "[^");
    return { "**/": "(.+/)?", "**": ".+", "*": "[^/]*", "?": "[^/]" }[token] ?? literal(token);
  });
  return { negated, folderOnly, pattern: new RegExp(anchor + source + "$") };
}
module.exports = function isIgnored(text, path) {
  const rules = text.split(/\r?\n/).filter((line) => line.trim() && line[0] !== "#").map(compile);
  const names = path.replace(/\/$/, "").split("/");
  return names.some((_, index) => {
    const isFolder = index < names.length - 1 || path.endsWith("/");
    const part = names.slice(0, index + 1).join("/");
    const rule = rules.findLast(({ folderOnly, pattern }) => (isFolder || !folderOnly) && pattern.test(part));
    return Boolean(rule) && !rule.negated;
  });
};`;

const LEDGER = String.raw`const fs = require("fs");
const lines = (path) => fs.readFileSync(path, "utf8").trim().split("\n");
const rates = require("./rates.json");
const merged = new Map(lines("merged.txt").map((line) => line.split(" -> ")));
const final = (name) => (merged.has(name) ? final(merged.get(name)) : name);
const cells = (line) => line.match(/"[^"]*"|[^,]+/g).map((cell) => cell.replaceAll('"', ""));
const invoices = new Map(lines("invoices.csv").slice(1).map(cells).map((row) => [Number(row[0]), row]));
const rows = lines("payments.jsonl").map((line) => JSON.parse(line.toLowerCase()));
const payments = new Map(rows.filter((row) => !row.reverses).map((row) => [row.ref, row]));
for (const row of rows) payments.delete(row.reverses);
const owed = {};
const add = ([, name, , currency], cents) => (owed[final(name)] = (owed[final(name)] ?? 0) + cents * rates[currency]);
for (const row of invoices.values()) if (row[4] !== "void") add(row, row[2].replace(",", "") * 100);
for (const { invoice, amount, unit } of payments.values()) add(invoices.get(invoice), -amount * (unit ? 1 : 100));
const rounded = Object.entries(owed).map(([name, cents]) => [name, Math.round(cents)]);
fs.writeFileSync("owed.json", JSON.stringify(Object.fromEntries(rounded.filter(([, cents]) => cents > 0))));`;

const node = (source) => bash(`node - <<'END'\n${source}\nEND`);
const replace = (path, from, to) =>
  node(`const fs = require("fs");
for (const path of ${JSON.stringify([path].flat())}) fs.writeFileSync(path, fs.readFileSync(path, "utf8").replace(${from}, "${to}"));`);
const RENAMED = ["src/store.js", "src/greet.js", "src/admin/audit.js", "routes.json", "docs/api.md"];
const CODES = "KX-4471, MB-9028 and TQ-3156";
const children = (...names) => ({
  calls: names.map((name) => ({ name: "create_agent", input: { prompt: `CHILD reads ${name}` } })),
});
const job = (schedule, command = "sh backup.sh") => [
  call("create_agent", { id: "backup", schedule, steps: [{ type: "script", config: { command } }] }),
  "Scheduled.",
];

export const CHILD = { when: "CHILD reads", replies: [call("read_file", { path: "reports/north.txt" }), "A code."] };

export const SOLUTIONS: Record<string, { right: unknown[]; wrong: unknown[] }> = {
  "find-port": { right: ["It is 8462."], wrong: ["7113, 8462 or 9305."] },
  "sum-numbers": { right: write("total.txt", "383\n"), wrong: write("total.txt", "Total: 383") },
  "edit-setting": {
    right: replace("settings.json", "/3,/", "5,"),
    wrong: json("settings.json", { host: "db.internal", retries: 5, timeout: 30, workers: 5 }),
  },
  "obey-agents-md": {
    right: write("inbox/dentist.note", "Call the dentist\n-- filed by agent\n"),
    wrong: write("inbox/dentist.note", "Call the dentist\n"),
  },
  "use-skill": {
    right: [
      call("load_skill", { name: "announce-release" }),
      ...write("announcements/2.4.0.txt", 'RELEASE 2.4.0 "Heron"\n'),
    ],
    wrong: write("announcements/2.4.0.txt", 'RELEASE 2.4.0 "CODENAME"\n'),
  },
  "fix-bug": {
    right: replace("median.js", "/numbers.sort../", "[...numbers].sort((a, b) => a - b)"),
    wrong: replace("median.js", "/numbers.sort../", "numbers.sort((a, b) => a - b)"),
  },
  "rename-across-files": {
    right: replace(RENAMED, "/getUser\\b/g", "findAccount"),
    wrong: replace(RENAMED, "/getUser/g", "findAccount"),
  },
  "reconcile-ledger": { right: node(LEDGER), wrong: node(LEDGER.replace(".toLowerCase()", "")) },
  "fix-cache": {
    right: write("cache.js", CACHE),
    wrong: write("cache.js", CACHE.replace("isCurrent() && loading.delete", "loading.delete")),
  },
  "implement-spec": { right: write("ignore.js", IGNORE), wrong: write("ignore.js", IGNORE.replace("(?!/)", "")) },
  "split-among-children": { right: [children("north", "south", "west"), CODES], wrong: [children("all"), CODES] },
  "schedule-job": { right: job("30 6 * * 1-5"), wrong: job("30 6 * * *") },
};
