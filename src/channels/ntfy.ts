/**
 * ntfy, by plain HTTP. A button posts its secret to a second topic, `TOPIC-answers`, which ATN reads. Anybody may
 * write there, so a button needs no token, and only a secret counts.
 */
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { SUBSCRIBER } from "../core/channels.ts";
import type { ChannelEntry } from "../core/config.ts";
import { glimpse } from "../core/text.ts";
import { abortable } from "../system/abortable.ts";
import { timeout } from "../system/clock.ts";
import { type Http, unreachable } from "./http.ts";
import { type Service, ServiceError } from "./service.ts";

const MOST_BUTTONS = 3;
/** The server sends a keepalive every 45 seconds. */
const SILENCE_MS = 120_000;
/** By default, the server allows one more request every five seconds. */
const LIMIT_MS = 5000;

export function ntfy({ url, token }: ChannelEntry & { type: "ntfy" }, http: Http): Service {
  const { origin, host, pathname } = new URL(url);
  const [, base = "", topic = ""] = /^(.*)\/([^/]+)\/*$/.exec(pathname) ?? [];
  const server = origin + base;
  const answers = `${server}/${topic.slice(0, 56)}-answers`;
  const headers: Record<string, string> = token ? { authorization: `Bearer ${token}` } : {};
  const poll = (of: string) => `${of}/json?poll=1&since=none`;

  async function publish(message: object): Promise<void> {
    const request = { method: "POST", headers: { ...headers, "content-type": "application/json" } };
    const response = await http.fetch(`${server}/`, { ...request, body: JSON.stringify({ topic, ...message }) });
    if (!response.ok) throw await refusal(response);
  }

  /** It is asked for each request, since a topic can be opened up at any time. */
  async function isPrivate(): Promise<boolean> {
    const response = await http.fetch(poll(`${server}/${topic}`));
    if (response.ok || isDenied(response)) return !response.ok;
    throw await refusal(response);
  }

  async function buttonProblem(): Promise<string | undefined> {
    if (!(await isPrivate())) return "Anybody can read the topic, so requests come without buttons.";
    if (!token) return "The channel has no token to read answers with, so requests come without buttons.";
    const probe = { method: "POST", headers: { cache: "no", firebase: "no" }, body: "A check by ATN." };
    const isOpen =
      !isDenied(await http.fetch(answers, probe)) && !isDenied(await http.fetch(poll(answers), { headers }));
    const name = answers.slice(server.length + 1);
    return isOpen ? undefined : `Buttons cannot work until everyone may write to ${name}, and the token may read it.`;
  }

  return {
    // The server takes 4,096 bytes of text, in 8,192 of JSON.
    room: { size: 3700, sizeOf: (character) => Buffer.byteLength(JSON.stringify(character)) - 2 },
    isPlain: true,

    async check() {
      const response = await http.fetch(poll(`${server}/${topic}`), { headers });
      // A token may be allowed to write and not to read.
      if (!response.ok && !(token && response.status === 403)) throw await refusal(response);
      return { identity: `a topic on ${host}`, warning: await buttonProblem() };
    },

    async listen({ onConnected, receive }, signal) {
      if (!token) {
        onConnected();
        return abortable(new Promise(() => {}), signal);
      }
      const silent = new AbortController();
      const watch = () => timeout(http.clock, SILENCE_MS, () => silent.abort());
      let cancel = watch();
      try {
        // A press counts once, so all that the server has kept can be read again.
        const request = { headers, signal: AbortSignal.any([signal, silent.signal]) };
        const response = await http.stream(`${answers}/json?since=all`, request);
        if (!response.ok || !response.body) throw await refusal(response, "the topic for buttons' answers");
        onConnected();
        for await (const line of createInterface({ input: Readable.fromWeb(response.body) })) {
          cancel();
          const { event, message } = JSON.parse(line || "{}");
          const from = { user: SUBSCRIBER, id: SUBSCRIBER };
          if (event === "message") await receive({ kind: "press", from, data: String(message), ref: undefined });
          cancel = watch();
        }
      } catch (error) {
        if (silent.signal.aborted) throw new ServiceError(`${host} has been silent for two minutes`);
        throw error instanceof ServiceError ? error : unreachable(host, error);
      } finally {
        cancel();
        silent.abort();
      }
    },

    async send(_, { text: message }, controls) {
      if (!controls) return publish({ message }).then(() => "");
      const buttons = token && (await isPrivate()) ? controls.buttons.slice(0, MOST_BUTTONS) : [];
      const actions = buttons.map(({ label, data }) => ({
        action: "http",
        label,
        url: answers,
        method: "POST",
        body: data,
        clear: true,
      }));
      const { key } = controls;
      // No other message has a title. One with the same sequence id takes this one's place.
      await publish({
        message,
        title: "ATN needs your answer",
        priority: 4,
        sequence_id: key,
        ...(actions.length > 0 && { actions }),
      });
      return key;
    },

    async edit(ref, { text: message }) {
      await publish({ message, priority: 2, sequence_id: ref });
    },
  };
}

function isDenied({ status }: { status: number }): boolean {
  return status === 401 || status === 403;
}

async function refusal(
  response: { status: number; headers: { get(name: string): string | null }; json(): Promise<unknown> },
  what = "the topic",
): Promise<ServiceError> {
  const { status, headers } = response;
  const { error = "" } = Object(await response.json().catch(() => {}));
  const advice = isDenied(response) ? `. Check the channel's token, and its access to ${what}` : "";
  return new ServiceError(`ntfy answered ${glimpse(`${status} ${error}`)}${advice}`, {
    isFinal: status === 400 || status === 413,
    waitMs: status === 429 ? 1000 * Number(headers.get("retry-after")) || LIMIT_MS : undefined,
  });
}
