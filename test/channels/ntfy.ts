/** The real ntfy server, on loopback, behind a proxy that can fail, with a subscriber's view of it. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { buffer } from "node:stream/consumers";
import { onTestFinished, vi } from "vitest";
import { serve } from "../support/machine.ts";
import { installed, requires } from "../support/requires.ts";
import { tempFolder } from "../support/world.ts";

export const withNtfy = requires("ntfy", installed("ntfy"), Boolean(process.env.NO_NTFY));

export const TOKEN = "tk_dummy000000000000000000000000";
/** No password has this hash. The user comes in by the token alone. */
const HASH = `$2a$10$${"a".repeat(53)}`;

/** `everyone` is what anybody may do, as `TOPIC:PERMISSION`. */
export async function ntfy({ everyone = ["alerts-answers:write-only"] } = {}) {
  const folder = tempFolder();
  const socketPath = join(folder, "socket");
  const phone: any = { sent: [], calls: [], fault: () => undefined, shown: () => phone.sent };

  const { url } = await serve(async (incoming, response) => {
    const { method, url: path, headers } = incoming;
    const body = await buffer(incoming).catch(() => "");
    const call = { method: path, isSend: method === "POST" && path === "/", at: Date.now() };
    phone.calls.push(call);
    const fault = phone.fault(call);
    if (fault === "stalls") return;
    if (fault)
      return void response.writeHead({ down: 502, limited: 429, refused: 400 }[fault], { "retry-after": "1" }).end();
    const passed = request({ socketPath, method, path, headers }, (answer) => {
      answer.on("error", () => response.destroy()).pipe(response.writeHead(answer.statusCode, answer.headers));
    });
    passed.on("error", () => response.destroy()).end(body);
    response.on("close", () => passed.destroy());
  });

  const settings = {
    "listen-http": "",
    "listen-unix": socketPath,
    "cache-file": join(folder, "cache.db"),
    "auth-file": join(folder, "users.db"),
    "auth-default-access": "deny-all",
    "auth-users": [`atn:${HASH}:user`],
    "auth-tokens": [`atn:${TOKEN}`],
    "auth-access": ["atn:alerts*:read-write", ...everyone.map((rule) => `*:${rule}`)],
    "visitor-request-limit-burst": 1000,
  };
  writeFileSync(join(folder, "server.yml"), JSON.stringify(settings));
  const server = spawn("ntfy", ["serve", "--config", join(folder, "server.yml")], { stdio: "ignore" });
  const exited = once(server, "exit");
  onTestFinished(() => void (server.kill("SIGKILL") && exited));

  const headers = { authorization: `Bearer ${TOKEN}` };
  const subscribe = () => once(request({ socketPath, path: "/alerts/json", headers }).end(), "response");
  const [stream] = await vi.waitFor(subscribe, { timeout: 30_000, interval: 20 });
  createInterface({ input: stream })
    .on("error", () => {})
    .on("line", (line) => {
      const raw = JSON.parse(line);
      if (raw.event !== "message") return;
      const { sequence_id: id = raw.id, message: text, actions = [] } = raw;
      const shown = { id, text, raw, buttons: actions.map((action) => ({ ...action, data: action.body })) };
      Object.assign(phone.sent.find((each) => each.id === id) ?? phone.sent[phone.sent.push({}) - 1], shown);
    });

  // As the app does: with what the button holds, and no credentials of its own.
  phone.press = (_, { url, method, headers, data }) => fetch(url, { method, headers, body: data });
  phone.entry = { type: "ntfy", url: `${url}alerts`, token: TOKEN };
  return phone;
}
