/** What the model says. An agent's role, such as `tree:3`, is in its system prompt, between double brackets. */
export const FINISHED = "FINISHED";
/** What a parent says while its children work, in a runtime where starting a child does not block. */
export const WAITING = "waiting";

const NOTES = 50;
export const notes = Array.from({ length: NOTES }, (_, n) => ({
  path: `note-${n}.txt`,
  text: `note ${n} `.repeat(25),
}));

export const promptOf = (role) => `[[${role}]]`;

const start = (role) => ({ name: "create_agent", input: { prompt: "Do your part.", system_prompt: promptOf(role) } });
const heardOf = ({ inputs }) => inputs.join().split(FINISHED).length - 1;

/** Starts its children in one reply, and finishes when it has heard from them all. */
function parent(children) {
  return {
    children,
    turns: children.length ? 2 : 1,
    reply(request) {
      if (request.turn === 0 && children.length) return { calls: children.map(start) };
      return { text: heardOf(request) === children.length ? FINISHED : WAITING };
    },
  };
}

/** `turns` is how many calls the role takes, besides those that are answered with WAITING. */
const ROLES = {
  /** Reads a note in each turn. */
  thread: (reads) => ({
    children: [],
    turns: reads + 1,
    reply({ turn, results }) {
      const isWhole = results.length === turn && results.every((text, n) => text.includes(`note ${n % NOTES} note`));
      if (!isWhole) throw new Error(`turn ${turn} does not hold every note that was read`);
      return turn < reads ? { calls: [{ name: "read_file", input: { path: notes[turn % NOTES].path } }] } : DONE;
    },
  }),
  /** Changes a file in each turn, by a command and by a file tool in turn. */
  editor: (edits) => ({
    children: [],
    turns: edits + 1,
    reply({ turn, results }) {
      if (!results.every((text) => /changed|Created|Replaced/.test(text))) throw new Error("a change has failed");
      const command = { name: "bash", input: { command: `echo ${turn} >> by-command.txt && echo changed` } };
      const write = { name: "write_file", input: { path: "by-tool.txt", content: `${turn}\n` } };
      return turn < edits ? { calls: [turn % 2 ? write : command] } : DONE;
    },
  }),
  /** Ten children, each with ten of its own, and so on. */
  tree: (levels) => parent(levels ? Array(10).fill(`tree:${levels - 1}`) : []),
  /** Many threads at once. */
  fan: (width, reads) => parent(Array(width).fill(`thread:${reads}`)),
  /** A workflow, whose children are numbered. */
  script: (children) => ({
    children: Array(children).fill("thread:0"),
    turns: 2,
    reply(request) {
      if (request.turn > 0) return heardOf(request) ? DONE : { text: WAITING };
      return { calls: [{ name: "run_workflow", input: { source: MAP, input: [...Array(children).keys()] } }] };
    },
  }),
  /** One child after another. */
  waker: (wakes) => ({
    children: Array(wakes).fill("sleeper"),
    turns: wakes + 1,
    reply(request) {
      if (heardOf(request) === wakes) return DONE;
      return request.last === "user" ? { calls: [start("sleeper")] } : { text: WAITING };
    },
  }),
  /** Slow enough for its parent to be waiting when it ends. */
  sleeper: () => ({ children: [], turns: 1, reply: () => ({ ...DONE, delay: 60 }) }),
};

const MAP = `const answers = await map(input, (n) => agent("Do your part.", { system_prompt: "[[thread:0:" + n + "]]" }));
return answers.every((answer) => answer === answers[0]) && answers[0];`;

const DONE = { text: FINISHED };

export function scriptOf(role) {
  const [name, ...sizes] = role.split(":");
  return ROLES[name](...sizes.map(Number));
}

/** How many agents and calls it takes to play a role, with all beneath it. */
export function sizeOf(role) {
  const { children, turns } = scriptOf(role);
  const beneath = children.map(sizeOf);
  const sum = (key) => beneath.reduce((total, size) => total + size[key], 0);
  return { agents: 1 + sum("agents"), calls: turns + sum("calls") };
}
