/** On Linux, the network namespace that an execution's commands share, so that one can reach a server that another runs. */
import { once } from "node:events";
import { quote } from "@anthropic-ai/sandbox-runtime/dist/utils/shell-quote.js";
import { AtnError } from "../core/errors.ts";
import { HTTP_PROXY, SOCKS_PROXY } from "./loopback.ts";
import { endTethered, spawnTethered } from "./process.ts";
import { findProgram } from "./programs.ts";

/** Above the ports that Linux hands out, and that servers are usually given. */
const PROXY_PORTS = { first: 61_000, pairs: 2000 };

export interface SharedNetwork {
  /** Each command still has a proxy of its own, at a port of its own. */
  proxyPort: number;
  /** Turns the sandbox's command line into one that runs here. */
  enter(line: string): string;
}

const namespaces = new WeakMap<AbortSignal, { pid: Promise<string>; commands: number }>();

export async function joinNetwork(until: AbortSignal): Promise<SharedNetwork> {
  const nsenter = findProgram("nsenter");
  if (!nsenter) throw new AtnError("unavailable", "A command in the background needs nsenter. Install util-linux.");
  const namespace = namespaces.get(until) ?? { pid: hold(until), commands: 0 };
  namespaces.set(until, namespace);
  const proxyPort = PROXY_PORTS.first + 2 * (namespace.commands++ % PROXY_PORTS.pairs);
  const prefix = quote([nsenter, "--target", await namespace.pid, "--user", "--net", "--preserve-credentials"]);
  const ports = new RegExp(`(?<=-LISTEN\\\\?:|localhost\\\\?:)(${HTTP_PROXY}|${SOCKS_PROXY})\\b`, "g");
  return {
    proxyPort,
    enter(line) {
      const moved = line.replace(ports, (port) => String(proxyPort + Number(Number(port) === SOCKS_PROXY)));
      return `${prefix} ${moved.replace(" --unshare-net ", " ")}`;
    },
  };
}

/** Starts a process that does nothing but keep a new namespace alive, and returns its id. */
async function hold(until: AbortSignal): Promise<string> {
  until.throwIfAborted();
  const words = ["--unshare-user", "--unshare-net", "--dev-bind", "/", "/", "--", "/bin/sh", "-c", "echo $$; read _"];
  const holder = spawnTethered(findProgram("bwrap") ?? "bwrap", words, { cwd: "/", env: {} });
  until.addEventListener("abort", () => void endTethered(holder));
  // Its id may be given to another process once it has gone.
  holder.once("exit", () => namespaces.delete(until));
  const [printed] = await Promise.race([once(holder.stdout, "data"), once(holder, "exit")]);
  if (Buffer.isBuffer(printed)) return printed.toString().trim();
  throw new AtnError("unavailable", "The sandbox could not make a network for commands in the background.");
}
