/** ATN's targets, each judged from the medians. One whose parts were not all measured has no verdict. */
import { CONTENDERS, PEERS } from "../lib/contenders.js";
import { count, middle, number, percent, share, size, time, times } from "./format.js";

export const overFloor = ({ contenders }, name = "atn") => contenders[name].ms.median / contenders.floor.ms.median;
export const diskOverSaid = ({ contenders: { atn }, atn_base_bytes }) =>
  (atn.disk_bytes.median - atn_base_bytes) / atn.said_bytes.median;

function belowPeers({ contenders }, key, unit) {
  const [best] = PEERS.toSorted((a, b) => contenders[a][key].median - contenders[b][key].median);
  const [own, theirs] = [contenders.atn[key], contenders[best][key]];
  const measured = `${middle(own, unit)}; ${CONTENDERS[best].title} ${middle(theirs, unit)}`;
  return { measured, isMet: own.median < theirs.median };
}

const atMost = (ratio, most) => ({ measured: times(ratio), isMet: ratio <= most });

function holds(before, after, show) {
  return { measured: `${show(before)}, then ${show(after)}`, isMet: after <= 1.25 * before };
}

function againstFew({ few, many }, key, most) {
  return atMost(many[key].median / few[key].median, most);
}

/** Whether a figure is under its limit in every case of size. */
function inEveryCase({ cases }, key, limit, unit) {
  const figures = Object.values(cases).map((each) => each[key]);
  const [worst] = figures.toSorted((a, b) => b.median - a.median);
  const over = figures.filter(({ median }) => median >= limit).length;
  const misses = over ? `; over in ${over} of ${figures.length} cases` : "";
  return { measured: `at most ${middle(worst, unit)}${misses}`, isMet: !over };
}

function workflowTargets(result) {
  const { few, many, crash } = result ?? {};
  const under = (figure, limit, unit) => ({ measured: middle(figure, unit), isMet: figure.median < limit });
  return [
    [
      "each of 10,000 children costs at most 1.2 times each of 1,000",
      few && atMost(many.child_ms.median / few.child_ms.median, 1.2),
    ],
    ["the script takes under a tenth of the time", many && under(many.script_share, 0.1, share)],
    ["at work again within 2 s of a crash at child 9,000", crash && under(crash.resume_ms, 2000, time)],
  ].map((target) => ["workflow", ...target]);
}

function addsAtMost(undo, files, key, most) {
  const project = undo?.projects.find((each) => each.files === files);
  const added = project && project.on[key].median - project.off[key].median;
  return project && { measured: middle({ median: added }, time), isMet: added <= most };
}

const hasAll = (race, names) => race && names.every((name) => race.contenders[name]);

export function targetsOf({ thread, tree, wake, large, workflow, idle, size: sized, start, undo }) {
  const withPeers = (race) => hasAll(race, ["atn", ...PEERS]);
  const withFloor = (...races) => races.every((race) => hasAll(race, ["atn", "floor"]));
  const shapes = [
    { name: "thread", race: thread, larger: large?.thread, most: 2 },
    { name: "tree", race: tree, larger: large?.tree, most: 2.5 },
  ];
  const inTurns = wake && wake.atn.wake_ms.median / wake.floor.turn_ms.median;
  const stored = idle ? `${count(idle.sizes.many)} stored agents` : "many stored agents";
  const slower = [
    ["serve_ms", "start of the daemon", 2],
    ["run_ms", "a whole `atn run`", 1.2],
    ["wake_ms", "a wake", 2],
    ["page_ms", "a page", 2],
  ];

  const targets = [
    ...shapes.flatMap(({ name, race, most }) => [
      [name, "faster than every peer", withPeers(race) && belowPeers(race, "ms", time)],
      [name, `at most ${most} times the floor`, withFloor(race) && atMost(overFloor(race), most)],
      [name, "the further aim: 1.5 times the floor", withFloor(race) && atMost(overFloor(race), 1.5)],
    ]),
    ["tree", "peak memory below every peer", withPeers(tree) && belowPeers(tree, "peak_bytes", size)],
    ["wake", "at most 2.5 of the floor's turns", wake && { measured: number(inTurns), isMet: inTurns <= 2.5 }],
    ...shapes.flatMap(({ name, race, larger }) => [
      [
        `ten times the ${name}`,
        "ratio to the floor at most a quarter worse",
        withFloor(race, larger) && holds(overFloor(race), overFloor(larger), times),
      ],
      [
        `ten times the ${name}`,
        "disk linear: bytes for each byte said at most a quarter more",
        withFloor(race, larger) && holds(diskOverSaid(race), diskOverSaid(larger), number),
      ],
    ]),
    ...workflowTargets(workflow),
    [
      stored,
      "idle CPU under 1% of a core",
      idle && { measured: middle(idle.many.idle_percent, percent), isMet: idle.many.idle_percent.median < 1 },
    ],
    ...slower.map(([key, what, most]) => [
      stored,
      `${what} at most ${most} times as slow as with 100`,
      idle && againstFew(idle, key, most),
    ]),
    ...[
      [1000, 40],
      [50_000, 400],
    ].flatMap(([files, most]) => [
      [
        "undo",
        `a turn at most ${most} ms longer, with ${count(files)} files`,
        addsAtMost(undo, files, "command_ms", most),
      ],
      ["undo", "the same for the first turn of a process", addsAtMost(undo, files, "first_ms", most)],
    ]),
    ["size", "peak memory under 1 GB", sized && inEveryCase(sized, "peak_bytes", 1e9, size)],
    ["size", "no block of the event loop over 0.5 s of CPU", sized && inEveryCase(sized, "block_cpu_ms", 500, time)],
    ["size", "no run of the bystander over 0.5 s", sized && inEveryCase(sized, "longest_turn_ms", 500, time)],
    ["start", "first answer sooner than every peer", withPeers(start) && belowPeers(start, "ms", time)],
    [
      "start",
      "`atn --help` at most 3 times `node -e 0`",
      start && atMost(start.help.ms.median / start.node.ms.median, 3),
    ],
  ];
  return targets.map(([measure, target, verdict]) => ({ measure, target, ...verdict }));
}
