/** The results as Markdown, one block for each marker in the docs. */
import { CONTENDERS, PEERS } from "../lib/contenders.js";
import { count, middle, number, percent, plain, share, size, spread, table, time, times } from "./format.js";
import { diskOverSaid, overFloor, targetsOf } from "./targets.js";

const paragraphs = (...texts) => texts.filter(Boolean).join("\n\n");
const ofRounds = ({ rounds }) => (rounds === 1 ? "One run." : `Median of ${rounds} runs, with the least and the most.`);
const rowsOf = ({ contenders }, cells) =>
  Object.entries(contenders).map(([name, figures]) => [CONTENDERS[name].title, ...cells(figures, name)]);

function race(result) {
  const head = ["", "stores", "wall time", "× floor", "whole process", "CPU", "peak memory", "disk", "model calls"];
  const rows = rowsOf(result, ({ ms, process_ms, cpu_ms, peak_bytes, disk_bytes, calls }, name) => [
    ...[CONTENDERS[name].stores, spread(ms, time), result.contenders.floor ? times(overFloor(result, name)) : ""],
    ...[spread(process_ms, time), spread(cpu_ms, time), spread(peak_bytes, size)],
    ...[disk_bytes.max ? spread(disk_bytes, size) : "none", count(calls.median)],
  ]);
  return table(head, rows);
}

export const threadTitle = ({ turns }) => `Thread of ${count(turns)} turns`;
export const treeTitle = ({ agents }) => `Tree of ${count(agents)} agents`;

function large(result, { thread, tree }) {
  const sizes = [
    ...[thread, result.thread].map((each) => each && [threadTitle(each), each]),
    ...[tree, result.tree].map((each) => each && [treeTitle(each), each]),
  ];
  const growth = sizes
    .filter((each) => each?.[1].contenders.atn)
    .map(([title, each]) => {
      const { said_bytes, disk_bytes } = each.contenders.atn;
      return [title, spread(said_bytes, size), spread(disk_bytes, size), number(diskOverSaid(each))];
    });
  const absent = PEERS.filter((name) => !result.tree.contenders[name]).map((name) => CONTENDERS[name].title);
  return paragraphs(
    `${threadTitle(result.thread)}. ${ofRounds(result)}`,
    race(result.thread),
    `${treeTitle(result.tree)}.`,
    race(result.tree),
    absent.length && `Not run at these sizes, to keep the benchmark short: ${absent.join(", ")}.`,
    growth.length && table(["ATN's disk", "said", "stored", "growth in bytes, for each byte said"], growth),
  );
}

function wake(result) {
  const rows = [
    ["ATN, from a child's last reply to its parent's next request", spread(result.atn.wake_ms, time)],
    ["One turn of the floor's thread", spread(result.floor.turn_ms, time)],
  ];
  return paragraphs(ofRounds(result), table(["", "time"], rows));
}

function workflow(result) {
  const { sizes, few, many, crash } = result;
  const rows = [
    ["Wall time for each child", "child_ms", time],
    ["CPU for each child", "child_cpu_ms", time],
    ["Time for the last tenth of the children, divided by that for the second tenth", "last_over_second", plain],
    ["The script's processor time, of the wall time", "script_share", share],
    ["Peak memory", "peak_bytes", size],
  ].map(([title, key, unit]) => [title, spread(few[key], unit), spread(many[key], unit)]);
  return paragraphs(
    ofRounds(result),
    table(["", `${count(sizes.few)} children`, `${count(sizes.many)} children`], rows),
    `After the kill at child ${count(sizes.many * 0.9)}, the new process makes its first model call in ` +
      `${spread(crash.resume_ms, time)}, having used ${spread(crash.resume_cpu_ms, time)} of CPU.`,
  );
}

function idle(result) {
  const { sizes, few, many } = result;
  const rows = [
    [`Idle CPU of the daemon, over ${result.idle_seconds} s, of one core`, "idle_percent", percent],
    ["`atn serve`, until it is ready", "serve_ms", time],
    ["`atn run` of one turn, until it exits", "run_ms", time],
    ["A wake", "wake_ms", time],
    [`A page of ${result.page} from the middle of the list`, "page_ms", time],
    ["Peak memory of the daemon", "peak_bytes", size],
    ["Disk", "disk_bytes", size],
  ].map(([title, key, unit]) => [title, spread(few[key], unit), spread(many[key], unit)]);
  return paragraphs(ofRounds(result), table(["", `${count(sizes.few)} agents`, `${count(sizes.many)} agents`], rows));
}

function start(result) {
  const cells = ({ ms, cpu_ms, peak_bytes }) => [spread(ms, time), spread(cpu_ms, time), spread(peak_bytes, size)];
  return paragraphs(
    ofRounds(result),
    table(["", "process start to first answer", "CPU", "peak memory"], rowsOf(result, cells)),
    `\`atn --help\` takes ${spread(result.help.ms, time)}, and \`node -e 0\` ${spread(result.node.ms, time)}.`,
  );
}

function undo(result) {
  const turns = [
    ["A turn with a command", "command_ms"],
    ["The same, as the first turn of a process", "first_ms"],
    ["A turn with `write_file`", "file_tool_ms"],
    ["CPU of the whole run, with its ten commands", "cpu_ms"],
  ];
  const { projects } = result;
  const head = projects.flatMap(({ files }) => [`${count(files)} files: recorded`, "not recorded"]);
  const rows = turns.map(([title, key]) => [
    title,
    ...projects.flatMap(({ on, off }) => [spread(on[key], time), spread(off[key], time)]),
  ]);
  const firsts = projects.map(
    ({ files, first_record_ms, record_bytes }) =>
      `The first record of ${count(files)} files takes ${middle({ median: first_record_ms }, time)} and ${middle({ median: record_bytes }, size)}.`,
  );
  return paragraphs(ofRounds(result), table(["", ...head], rows), firsts.join(" "));
}

const machineOf = ({ hardware: { cores, cpu, memory_gib, system }, versions }) =>
  `${cores} cores of ${cpu}, ${memory_gib} GiB, ${system}, Node ${versions.node}`;

function onNodes({ trees, children, turns, max_concurrent, latency_ms: [least, most], isFar, nodes }) {
  const title = `${trees === 1 ? "One tree" : `${trees} trees`}, with the database ${isFar ? "a hop away" : "beside the nodes"}`;
  const rows = [
    ["Wall time", "ms", time],
    ["Turns a second", "turns_a_second", plain],
    ["Statements a turn", "statements", plain],
    ["Transactions a turn", "transactions", plain],
    ["WAL a turn", "wal_bytes", size],
    ["Share of the run with the commit lock held", "lock_share", share],
    ["CPU of the nodes, a turn", "cpu_ms", time],
  ].map(([title, key, unit]) => [title, ...Object.values(nodes).map((figures) => spread(figures[key], unit))]);
  return paragraphs(
    `**${title}.** A parent starts ${children} children of ${turns} turns each. ` +
      `A model call takes about ${(least + most) / 2} ms, and each node has \`max_concurrent: ${max_concurrent}\`.`,
    table(["", ...Object.keys(nodes).map((n) => (n === "1" ? "1 node" : `${n} nodes`))], rows),
  );
}

function cluster(result) {
  return paragraphs(
    ...result.workloads.map(onNodes),
    `${ofRounds(result)} A turn is one model call. A hop is a proxy that adds a millisecond or so each way. The nodes, the model and PostgreSQL ${result.postgres.split(" ")[0]}, ` +
      `with \`fsync\` on, all share one machine: ${machineOf(result)}. \`npm run bench -- cluster\` measures it.`,
  );
}

function sizes(result) {
  const head = [
    "case",
    "outcome",
    "takes",
    "peak memory",
    "longest block: CPU",
    "wall",
    "bystander: median",
    "longest",
  ];
  const cases = Object.values(result.cases);
  const rows = cases.map((each) => [
    each.title,
    each.outcome,
    spread(each.ms, time),
    spread(each.peak_bytes, size),
    ...["block_cpu_ms", "block_ms", "turn_ms", "longest_turn_ms"].map((key) => spread(each[key], time)),
  ]);
  const loads = cases.map(({ load }) => load.median);
  const load = `The machine's load average was from ${number(Math.min(...loads))} to ${number(Math.max(...loads))}.`;
  return paragraphs(`${ofRounds(result)} ${load}`, table(head, rows));
}

export const PART_TABLES = {
  thread: (result) => paragraphs(`${threadTitle(result)}. ${ofRounds(result)}`, race(result)),
  tree: (result) => paragraphs(`${treeTitle(result)}. ${ofRounds(result)}`, race(result)),
  size: sizes,
  ...{ wake, large, workflow, idle, start, cluster },
  undo,
};

export function targetsTable(results) {
  const rows = targetsOf(results)
    .filter(({ measured }) => measured)
    .map(({ measure, target, measured, isMet }) => [measure, target, measured, isMet ? "met" : "**missed**"]);
  return rows.length ? table(["measure", "target", "measured", "verdict"], rows) : undefined;
}

export function hardwareTable(results) {
  const settings = Map.groupBy(Object.entries(results), ([, result]) => {
    const { date, commit, sync_ms, versions } = result;
    const atn = commit ? `${versions.atn} (${commit})` : versions.atn;
    return [date, atn, machineOf(result), `${sync_ms} ms`].join(" | ");
  });
  if (!settings.size) return undefined;
  const rows = [...settings].map(([setting, parts]) => [parts.map(([name]) => name).join(", "), setting]);
  const { versions } = results.thread ?? results.tree ?? results.start ?? {};
  const peers =
    versions && PEERS.map((name) => CONTENDERS[name].library).map((name) => `\`${name}\` ${versions[name]}`);
  return paragraphs(
    table(["parts", "date", "ATN", "machine", "a synced write of 4 KiB"], rows),
    peers && `The peers: ${peers.join(", ")}. \`bench/results.json\` has the other versions.`,
  );
}
