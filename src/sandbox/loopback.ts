/**
 * On Linux a command has a loopback of its own, for the servers that it starts. This joins the listed ports of the
 * machine's to it, and tells which others the command reached for.
 */
import { existsSync, readFileSync } from "node:fs";
import { quote } from "@anthropic-ai/sandbox-runtime/dist/utils/shell-quote.js";
import { isListed } from "./hosts.ts";
import { findProgram } from "./programs.ts";

/** Where the library's relays listen. */
export const HTTP_PROXY = 3128;
export const SOCKS_PROXY = 1080;
const SOCKETS = ["/proc/net/tcp", "/proc/net/tcp6"];
/** As in an address, or in the errors of curl and Python. */
const MENTION = /\b(localhost|127\.0\.0\.1)(?::|\W{1,3}port[ =])(\d{1,5})\b/g;

/** Whether an entry of `network` is joined. Any other is reached through the proxy. */
export function isJoined(entry: string): boolean {
  const port = Number(/^(?:localhost|127\.0\.0\.1):(\d+)$/i.exec(entry)?.[1]);
  return process.platform === "linux" && port >= 1024 && port !== HTTP_PROXY && port !== SOCKS_PROXY;
}

/** Lines for the shell in the sandbox. They join the ports, and leave the state of its sockets in `report` at the end. */
export function loopbackScript(network: string[], report: string, proxyPort = HTTP_PROXY): string[] {
  if (process.platform !== "linux") return [];
  const relays = network.filter(isJoined).flatMap((entry) => {
    const port = Number(entry.split(":")[1]);
    const ends = [
      `TCP4-LISTEN:${port},bind=127.0.0.1,fork,reuseaddr,reuseport,backlog=4096`,
      `PROXY:127.0.0.1:${entry},proxyport=${proxyPort}`,
    ];
    return [
      `${quote([findProgram("socat") ?? "socat", ...ends])} &>/dev/null &`,
      `until ${isListening(port)} || ! kill -0 $!; do :; done`,
    ];
  });
  // The library waits for its relays by counting sockets, which tells nothing on a loopback that is shared.
  const wait = proxyPort === HTTP_PROXY ? [] : [`until ${isListening(proxyPort)} || ((SECONDS > 2)); do :; done`];
  return [
    ...wait,
    ...relays,
    `report() { cat /proc/net/snmp ${SOCKETS.join(" ")} >${quote([report])}; }`,
    "trap report EXIT",
  ];
}

function isListening(port: number): string {
  return `grep -qis ':${port.toString(16).padStart(4, "0")} 0*:0000 0A' ${SOCKETS.join(" ")}`;
}

/**
 * The servers of the machine that a command tried in vain. The kernel counts failed connections but keeps no ports, so
 * those are taken from `said`, which is the command and its output.
 */
export function missedServers(report: string, said: string, network: string[]): string[] {
  const [names = [], counts = []] = (report.match(/^Tcp: .*/gm) ?? []).map((line) => line.split(" "));
  if (!Number(counts[names.indexOf("AttemptFails")])) return [];
  const own = portsIn(report, /:([0-9A-F]{4}) /g);
  const served = portsIn(SOCKETS.map(tableIn).join(""), /:([0-9A-F]{4}) 0+:0000 0A/g);
  const missed = new Map<number, string>();
  for (const [, host = "", digits] of said.matchAll(MENTION)) {
    const port = Number(digits);
    const isMissed = served.has(port) && !own.has(port) && !isListed(network, host, port);
    if (isMissed && !missed.has(port)) missed.set(port, `${host}:${port}`);
  }
  return [...missed.values()];
}

function portsIn(table: string, pattern: RegExp): Set<number> {
  return new Set([...table.matchAll(pattern)].map(([, hex = ""]) => Number.parseInt(hex, 16)));
}

function tableIn(file: string): string {
  return existsSync(file) ? readFileSync(file, "utf8") : "";
}
