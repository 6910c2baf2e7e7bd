/** The model: OpenAI's streaming chat API on loopback. It lives in the runner, which does nothing else during a run. */
import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { FINISHED, scriptOf, sizeOf, WAITING } from "./roles.js";

const textOf = ({ content }) => (Array.isArray(content) ? content.map(({ text }) => text).join("\n") : (content ?? ""));

function read({ messages: [system, ...messages], stream }) {
  if (!stream) throw new Error("a request does not ask for a stream");
  const request = { role: /\[\[(.+?)\]\]/.exec(textOf(system))[1], turn: 0, inputs: [], results: [], said: 0 };
  let unanswered = [];
  for (const message of messages) {
    const text = textOf(message);
    if (message.role === "tool") {
      unanswered = unanswered.filter(({ id }) => id !== message.tool_call_id);
      request.results.push(text);
    } else if (unanswered.length) break;
    else unanswered = message.tool_calls ?? [];
    if (message.role === "assistant") request.turn++;
    else request.inputs.push(text);
    request.said += (message.tool_calls ?? []).reduce((sum, call) => sum + call.function.arguments.length, text.length);
  }
  if (unanswered.length) throw new Error("a tool call is not followed by its result");
  return { ...request, last: messages.at(-1).role };
}

function streamOf({ text = null, calls }, id, inputBytes) {
  const tool_calls = calls?.map(({ name, input }, index) => {
    return { index, id: `call_${id}_${index}`, type: "function", function: { name, arguments: JSON.stringify(input) } };
  });
  const delta = { role: "assistant", content: text, tool_calls };
  const [input, output] = [inputBytes, JSON.stringify(delta).length].map((bytes) => Math.ceil(bytes / 4));
  const head = { id: `chatcmpl-${id}`, object: "chat.completion.chunk", created: 1, model: "scripted" };
  const chunks = [
    { choices: [{ index: 0, delta, finish_reason: null }] },
    { choices: [{ index: 0, delta: {}, finish_reason: calls ? "tool_calls" : "stop" }] },
    { choices: [], usage: { prompt_tokens: input, completion_tokens: output, total_tokens: input + output } },
  ];
  return `${chunks.map((chunk) => `data: ${JSON.stringify({ ...head, ...chunk })}\n\n`).join("")}data: [DONE]\n\n`;
}

function checkWhole(role, calls, answer, trees) {
  const { agents, calls: turns } = sizeOf(role);
  const count = (test) => calls.filter(test).length;
  const checks = [
    ["the answer", answer, FINISHED],
    ["the count of agents that began", count(({ turn }) => turn === 0), trees * agents],
    ["the count of agents that finished", count(({ text }) => text === FINISHED), trees * agents],
    ["the count of calls", count(({ text }) => text !== WAITING), trees * turns],
  ];
  for (const [what, found, wanted] of checks) {
    if (found !== wanted) throw new Error(`${what} is ${JSON.stringify(found)}, not ${wanted}`);
  }
}

export async function startModel() {
  let run;
  let lastId = 0;

  async function answer(raw, response) {
    const { calls, latency, fail } = run;
    const at = performance.now();
    try {
      const body = JSON.parse(raw);
      run.tools ??= body.tools.map((tool) => tool.function);
      if (body.tools.length !== run.tools.length) throw new Error("agents have different tools");
      const request = read(body);
      const reply = scriptOf(request.role).reply(request);
      const delay = reply.delay ?? latency?.(++run.delayed, request);
      if (delay) await sleep(delay);
      const { role, turn, said } = request;
      calls.push({ role, turn, said, text: reply.text, at, answeredAt: performance.now() });
      response.writeHead(200, { "content-type": "text/event-stream" }).end(streamOf(reply, ++lastId, raw.length));
    } catch (error) {
      response.writeHead(400).end();
      fail(error);
    }
  }

  const server = createServer({ keepAliveTimeout: 0, requestTimeout: 0, headersTimeout: 0 }, (request, response) => {
    const parts = [];
    request.on("data", (part) => parts.push(part)).on("end", () => answer(Buffer.concat(parts), response));
  });
  await once(server.listen({ host: "127.0.0.1", port: 0, backlog: 16_384 }), "listening");

  return {
    url: `http://127.0.0.1:${server.address().port}/v1`,

    /**
     * Plays a role while `work` runs, and throws unless all of it was done. `work` resolves to the top agent's answer.
     * `latency` gives the nth call's delay. `ms` is from the first request to the last reply.
     * With `mayRepeat`, for a run that is killed and in which each agent has a role of its own, a call may come twice.
     */
    async play(role, work, latency, trees = 1, { mayRepeat = false } = {}) {
      const { promise: failed, reject: fail } = Promise.withResolvers();
      const calls = [];
      run = { calls, latency, fail, delayed: 0 };
      const answer = await Promise.race([work(), failed]);
      const distinct = mayRepeat && new Map(calls.map((call) => [`${call.role} ${call.turn}`, call])).values();
      checkWhole(role, distinct ? [...distinct] : calls, answer, trees);
      const said = calls.reduce((sum, call) => sum + (call.text === FINISHED ? call.said : 0), 0);
      return { calls, said, tools: run.tools, ms: calls.at(-1).answeredAt - calls[0].at };
    },

    [Symbol.dispose]() {
      server.close();
      server.closeAllConnections();
    },
  };
}
