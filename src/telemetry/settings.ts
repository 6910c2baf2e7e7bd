/** The standard `OTEL_*` variables. The official exporters read them only from `process.env`, which is not ours. */
import { unescape as percentDecode } from "node:querystring";
import type { Environment } from "../core/config.ts";
import { AtnError } from "../core/errors.ts";

export type SignalName = "traces" | "metrics";

export interface Destination {
  url: URL;
  protocol: "http/protobuf" | "http/json";
  headers: Record<string, string>;
  timeoutMs: number;
  everyMs: number;
}

export interface Settings extends Record<SignalName, Destination | undefined> {
  resource: Record<string, string>;
  /** Whether spans may hold prompts, replies and the like. */
  capture: boolean;
}

const INTERVALS = {
  traces: ["OTEL_BSP_SCHEDULE_DELAY", 5000],
  metrics: ["OTEL_METRIC_EXPORT_INTERVAL", 60_000],
} as const;
const HEADER = /^[\w!#$%&'*+.^`|~-]+=[\t -~]*$/;
const MOST_MS = 2 ** 31 - 1;

/** Nothing, if no signal is to be sent. */
export function readSettings(env: Environment): Settings | undefined {
  if (wordIn(env, "OTEL_SDK_DISABLED") === "true") return undefined;
  const [traces, metrics] = [destinationOf(env, "traces"), destinationOf(env, "metrics")];
  if (!traces && !metrics) return undefined;
  const service = textIn(env, "OTEL_SERVICE_NAME");
  const capture = wordIn(env, "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT");
  return {
    traces,
    metrics,
    resource: {
      ...Object.fromEntries(pairsIn(env, "OTEL_RESOURCE_ATTRIBUTES")),
      ...(service && { "service.name": service }),
    },
    capture: ["true", "span_only", "span_and_event"].includes(capture),
  };
}

/** The variables that may hold a collector's key, whole. */
export function headerLists(env: Environment): string[] {
  return ["", "TRACES_", "METRICS_", "LOGS_"].map((signal) => textIn(env, `OTEL_EXPORTER_OTLP_${signal}HEADERS`));
}

function destinationOf(env: Environment, signal: SignalName): Destination | undefined {
  const upper = signal.toUpperCase();
  const own = (option: string) => `OTEL_EXPORTER_OTLP_${upper}_${option}`;
  const variable = (option: string) => (textIn(env, own(option)) ? own(option) : `OTEL_EXPORTER_OTLP_${option}`);

  const endpoint = textIn(env, variable("ENDPOINT"));
  const exporters = wordIn(env, `OTEL_${upper}_EXPORTER`) || (endpoint ? "otlp" : "none");
  if (exporters === "none") return undefined;
  if (!exporters.split(/\s*,\s*/).includes("otlp")) {
    throw invalid(`OTEL_${upper}_EXPORTER is "${exporters}", which ATN does not have. Set it to otlp or none.`);
  }

  const protocol = wordIn(env, variable("PROTOCOL")) || "http/protobuf";
  if (protocol !== "http/protobuf" && protocol !== "http/json") {
    const fix = "Set it to http/protobuf or http/json, and use the collector's HTTP port, which is usually 4318.";
    throw invalid(`${variable("PROTOCOL")} is "${protocol}", which ATN does not support. ${fix}`);
  }

  const url = URL.parse(endpoint || "http://localhost:4318");
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw invalid(`${variable("ENDPOINT")} is not an HTTP address. Write it as http://HOST:4318.`);
  }
  if (variable("ENDPOINT") !== own("ENDPOINT")) url.pathname = url.pathname.replace(/\/?$/, `/v1/${signal}`);

  const headers = pairsIn(env, variable("HEADERS"), HEADER);
  const [interval, everyMs] = INTERVALS[signal];
  return {
    url,
    protocol,
    headers: Object.fromEntries(headers.map(([name, value]) => [name.toLowerCase(), value])),
    timeoutMs: msIn(env, variable("TIMEOUT"), 10_000),
    everyMs: msIn(env, interval, everyMs),
  };
}

const invalid = (message: string) => new AtnError("invalid", message);
const textIn = (env: Environment, name: string) => env[name]?.trim() ?? "";
const wordIn = (env: Environment, name: string) => textIn(env, name).toLowerCase();

function msIn(env: Environment, name: string, otherwise: number): number {
  const ms = Number(textIn(env, name) || otherwise);
  if (Number.isInteger(ms) && ms > 0 && ms <= MOST_MS) return ms;
  throw invalid(`${name} must be a number of milliseconds, such as ${otherwise}.`);
}

/** Its error does not quote the list, which may hold a key. */
function pairsIn(env: Environment, name: string, shape = /^[^=]+=/): [string, string][] {
  const pairs = textIn(env, name).split(",");
  return pairs
    .filter((pair) => pair.trim())
    .map((pair) => {
      const [key = "", ...rest] = pair.split("=").map((part) => percentDecode(part.trim()));
      const value = rest.join("=");
      if (rest.length && shape.test(`${key}=${value}`)) return [key, value];
      throw invalid(`${name} cannot be read. Write it as name=value,name=value.`);
    });
}
