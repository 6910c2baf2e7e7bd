/** Each case has a title, its agents, and work that throws unless the outcome is right. */
import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { statSync } from "node:fs";
import { join } from "node:path";
import { count, middle, size, time } from "../report/format.js";
import { filling, MIB, mark, marksIn, PRINT_MARKS, prose } from "./texts.js";

const SECRET = "not-a-real-secret";
const INBOX = { count: 10_000, bytes: 256 * MIB };
const POSTS_AT_ONCE = 20;
/** The thread is kept to about 20,000 tokens, and a request also has the system prompt and the new message. */
const MOST_TOKENS = 25_000;

const upTo = (length) => Array.from({ length }, (_, number) => number);
const sorted = (numbers) => [...numbers].sort((a, b) => a - b);
const twice = (numbers) => numbers.flatMap((number) => [number, number]);
const fileBytes = ({ store }) => statSync(join(store, "atn.db")).size;

/** A function from a number to a JSON body that has that mark at both ends of its text. The bodies share their bulk. */
function bodiesOf(bytes, fields = {}) {
  const text = JSON.stringify(filling(bytes)).slice(1, -1);
  const bulk = Buffer.from(new SharedArrayBuffer(text.length)).fill(text);
  return (number) => {
    const opening = JSON.stringify({ ...fields, content: mark(number) }).slice(0, -2);
    return [Buffer.from(opening), bulk, Buffer.from(`${mark(number)}"}`)];
  };
}

/** The numbers of the requests that were taken. Any other must have been refused for a full inbox. */
function takenOf(answers) {
  const refused = answers.filter(({ status }) => status !== 200 && status !== 202);
  for (const { status, body } of refused) assert.match(`${status} ${JSON.stringify(body)}`, /^409 .* is full/);
  return upTo(answers.length).filter((number) => !refused.includes(answers[number]));
}

function completed({ status, error, output }) {
  assert.equal(status, "completed", `a run ${status}: ${error}`);
  return output;
}

/** Runs a pipeline until nothing is unread, and returns the marks that its script saw. */
async function drain({ api, run }, id) {
  const seen = [];
  while ((await api(`/agents/${id}/feed?limit=1`)).unread.length) {
    const marks = marksIn(completed(await run(id)).stdout);
    assert.ok(marks.length, "a run read nothing");
    seen.push(...marks);
  }
  return sorted(seen);
}

const backlog = (messages, mib) => ({
  title: `${messages} messages of ${mib} MiB for a pipeline, a restart, and runs until all are read`,
  agents: { sink: { steps: [PRINT_MARKS] } },
  async work(stage) {
    const bodyOf = bodiesOf(mib * MIB, { priority: "normal" });
    const send = (number) => stage.postAsOwner("/agents/sink/messages", bodyOf(number));
    const taken = takenOf(await Promise.all(upTo(messages).map(send)));
    assert.equal(taken.length, Math.min(messages, Math.ceil(INBOX.bytes / (mib * MIB))), "the number taken");
    const restart_ms = await stage.restart();
    const feedBytes = async () => Buffer.byteLength(JSON.stringify(await stage.api("/agents/sink/feed")));
    const unreadBytes = await feedBytes();
    assert.deepEqual(await drain(stage, "sink"), twice(taken), "each message is read once, to its end");
    return { taken: taken.length, restart_ms, feed_bytes: Math.max(unreadBytes, await feedBytes()) };
  },
  outcome: ({ taken, restart_ms, feed_bytes }) =>
    `${taken.median} fit in the inbox, and each is read once. The restart takes ${middle(restart_ms, time)}, ` +
    `and the feed's page is ${middle(feed_bytes, size)}`,
});

function signature(secret, parts) {
  const hmac = parts.reduce((sum, part) => sum.update(part), createHmac("sha256", secret));
  return { "x-hub-signature-256": `sha256=${hmac.digest("hex")}` };
}

const HOOK = { hook: { webhook: { secret: SECRET }, steps: [PRINT_MARKS] } };

const strangers = (requests, mib, secret) => ({
  title: `${requests} deliveries of ${mib} MiB at once, with ${secret ? "a wrong" : "no"} signature`,
  agents: HOOK,
  async work({ api, post }) {
    const body = bodiesOf(mib * MIB)(0);
    const headers = secret ? signature(secret, body) : {};
    const answers = await Promise.all(upTo(requests).map(() => post("/hooks/hook", headers, body)));
    // A sender that is refused before its body is read may find the connection closed before it sees the answer.
    for (const { status } of answers) assert.ok(status === 401 || (!secret && status === 0), `one got ${status}`);
    const { executions, unread } = await api("/agents/hook/feed");
    assert.deepEqual([...executions, ...unread], [], "nothing is stored");
    return { told: answers.filter(({ status }) => status === 401).length };
  },
  outcome: ({ told }) => `${told.median} get 401, and nothing is stored`,
});

const deliveries = (requests, mib) => ({
  title: `${requests} deliveries of ${mib} MiB at once, rightly signed`,
  agents: HOOK,
  async work({ post, resultOf }) {
    const body = bodiesOf(mib * MIB)(0);
    const headers = signature(SECRET, body);
    const answers = await Promise.all(upTo(requests).map(() => post("/hooks/hook", headers, body)));
    const taken = takenOf(answers).map((number) => answers[number].body);
    assert.equal(new Set(taken.map(({ execution_id }) => execution_id)).size, taken.length, "each has its own run");
    for (const receipt of taken) assert.deepEqual(marksIn(completed(await resultOf(receipt)).stdout), [0, 0]);
    return { taken: taken.length };
  },
  outcome: ({ taken }) => `${taken.median} are taken, and each is read by a run of its own`,
});

const fullInbox = (isPipeline) => ({
  title: `${count(INBOX.count)} messages for ${isPipeline ? "a pipeline" : "a cognitive agent"}, then the owner's run`,
  agents: { sink: isPipeline ? { steps: [PRINT_MARKS] } : { model: "reader", tools: [] } },
  async work(stage) {
    const send = (number) => stage.api("/agents/sink/messages", { content: mark(number), priority: "normal" });
    const waiting = upTo(INBOX.count).values();
    await Promise.all(
      upTo(POSTS_AT_ONCE).map(async () => {
        for (const number of waiting) await send(number);
      }),
    );
    await assert.rejects(send(INBOX.count), /409.* is full/);
    const alerts = (await stage.api("/inbox")).filter(({ content }) => content.includes("inbox of sink is full"));
    assert.equal(alerts.length, 1, "the number of alerts");
    const { stdout } = completed(await stage.run("sink", "Read them."));
    assert.deepEqual(sorted(isPipeline ? marksIn(stdout) : stage.read.marks), upTo(INBOX.count), "all are read");
    await send(INBOX.count);
  },
  outcome: () => "One more is refused, the owner is alerted, and the run reads them all",
});

const reply = (bytes, piece) => {
  const isTooLong = bytes > 4e6;
  return {
    title: `A reply of ${bytes / 1e6} MB, in ${piece === bytes ? "one event" : `events of ${count(piece)} bytes`}`,
    agents: { talker: { model: `reply:${bytes}:${piece}`, tools: [] } },
    async work({ run }) {
      const result = await run("talker", "Go on.");
      if (isTooLong) assert.match(`${result.status}: ${result.error}`, /^failed: .*over 4 million characters/);
      else
        assert.ok(
          completed(result).text.trim() ===
            prose(piece)
              .repeat(bytes / piece)
              .trim(),
          "it is whole",
        );
    },
    outcome: () => (isTooLong ? "The run fails, and names the limit" : "It is stored whole"),
  };
};

const kill = (children) => ({
  title: `\`atn kill\` of ${count(children)} finished agents`,
  children,
  async work({ api }) {
    assert.equal((await api("/agents/crowd/kill", {})).stopped, children + 1);
    assert.equal((await api(`/agents/crowd.${children}`)).status, "stopped");
  },
  outcome: () => "They are stopped",
});

const remove = (children) => ({
  title: `\`atn remove\` of ${count(children)} finished agents`,
  children,
  async work({ api, home, restart }) {
    const before_bytes = fileBytes(home);
    assert.equal((await api("/agents/crowd", undefined, "DELETE")).removed, children + 1);
    await restart();
    const left = (await api("/agents")).filter(({ id }) => id.startsWith("crowd"));
    assert.deepEqual(left, [], "none is left");
    assert.ok(fileBytes(home) < before_bytes, "the file shrinks");
    return { before_bytes, after_bytes: fileBytes(home) };
  },
  outcome: ({ before_bytes, after_bytes }) =>
    `The file goes from ${middle(before_bytes, size)} to ${middle(after_bytes, size)}`,
});

const triggered = (runs) => ({
  title: `${count(runs)} triggered runs of an agent with a schedule, then \`atn prune\``,
  agents: { watcher: { model: "reader", tools: [], schedule: "30d", prompt: "Look around." } },
  async work({ api, read, resultOf }) {
    const trigger = async (number) =>
      completed(await resultOf(await api("/agents/watcher/trigger", { message: mark(number) + prose(200) })));
    for (const number of upTo(runs)) await trigger(number);
    let share;
    do share = await api("/prune", { older_than: "1s" });
    while (share.agents + share.executions + share.events > 0);
    const kept = (await api("/agents/watcher/history?limit=1000")).length;
    assert.ok(kept < runs / 2, `prune kept ${kept} runs`);
    await trigger(runs);
    assert.equal(read.marks.size, runs + 1, "the number of triggers that the model saw");
    assert.ok(read.most_tokens <= MOST_TOKENS, `a request had ${read.most_tokens} tokens`);
    return { most_tokens: read.most_tokens, kept };
  },
  outcome: ({ most_tokens, kept }) =>
    `The largest request has ${count(most_tokens.median)} tokens, and ${count(kept.median)} runs are kept`,
});

export function casesOf(small) {
  const [many, most, mib] = small ? [5, 3, 1] : [200, 24, 25];
  const children = small ? 1000 : 50_000;
  return {
    backlog: backlog(most, mib),
    "long-backlog": backlog(small ? 6 : 100, mib),
    unsigned: strangers(many, mib),
    missigned: strangers(many, mib, "another-secret"),
    signed: deliveries(many, small ? 1 : 10),
    "signed-largest": deliveries(most, mib),
    "inbox-pipeline": fullInbox(true),
    "inbox-cognitive": fullInbox(false),
    reply: reply(50e6, 1000),
    "reply-at-once": reply(50e6, 50e6),
    "reply-allowed": reply(3.9e6, 1000),
    kill: kill(children),
    remove: remove(children),
    triggered: triggered(small ? 500 : 2000),
  };
}
