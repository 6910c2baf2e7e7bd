import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { listen } from "../../src/server/listen.ts";
import { world } from "../support/world.ts";

export const TOKEN = "the-token-of-the-owner";

/** A world with a server in front of it. `server` may be a function of the world. */
export async function served({ server = {}, ...options }: any = {}) {
  const w = await world(options);
  const listener = await listen({
    ...{ client: w.atn, webhooks: w.atn.webhooks, token: TOKEN, pass: "the-pass", proof: "the-proof" },
    checkHealth: w.atn.checkHealth,
    ...{ host: "127.0.0.1", port: 0, onFault: (error) => w.faults.push(error) },
    ...(typeof server === "function" ? server(w) : server),
  });
  onTestFinished(() => listener.close());
  w.url = listener.url;

  /** Unlike `fetch`, it sends any header and any path. A header that is undefined is left out. */
  w.respond = async (route, body?, more = {}) => {
    const [method, path] = route.split(" ");
    const given = Object.entries({ authorization: `Bearer ${TOKEN}`, ...more });
    const headers = Object.fromEntries(given.filter(([, value]) => value !== undefined));
    const sent = request(w.url, { method, path, headers, agent: false }).on("error", () => {});
    onTestFinished(() => void sent.destroy());
    return (await once(sent.end(typeof body === "object" ? JSON.stringify(body) : body), "response"))[0];
  };
  w.http = async (...given) => {
    const response = await w.respond(...given);
    const { statusCode: status, headers } = response;
    const content = await text(response);
    return {
      status,
      headers,
      body: content && headers["content-type"]?.includes("json") ? JSON.parse(content) : content,
    };
  };
  return w;
}
