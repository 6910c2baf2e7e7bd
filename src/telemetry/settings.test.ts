import { expect, it } from "vitest";
import { readSettings } from "./settings.ts";

const ENDPOINT = { OTEL_EXPORTER_OTLP_ENDPOINT: "http://127.0.0.1:1" };

it.each([
  [{}, undefined],
  [{ OTEL_SERVICE_NAME: "mine", OTEL_EXPORTER_OTLP_ENDPOINT: " " }, undefined],
  [{ ...ENDPOINT, OTEL_SDK_DISABLED: "TRUE" }, undefined],
  [{ ...ENDPOINT, OTEL_TRACES_EXPORTER: "none", OTEL_METRICS_EXPORTER: "none" }, undefined],
  [{ ...ENDPOINT, OTEL_SDK_DISABLED: "false" }, ["http://127.0.0.1:1/v1/traces", "http://127.0.0.1:1/v1/metrics"]],
  [{ ...ENDPOINT, OTEL_TRACES_EXPORTER: "none" }, [undefined, "http://127.0.0.1:1/v1/metrics"]],
  [{ OTEL_TRACES_EXPORTER: "console, otlp" }, ["http://localhost:4318/v1/traces", undefined]],
  [{ OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: "http://127.0.0.1:2" }, ["http://127.0.0.1:2/", undefined]],
  [
    { OTEL_EXPORTER_OTLP_ENDPOINT: "http://127.0.0.1:1/otlp/", OTEL_EXPORTER_OTLP_METRICS_ENDPOINT: "http://[::1]/m" },
    ["http://127.0.0.1:1/otlp/v1/traces", "http://[::1]/m"],
  ],
])("takes %j to mean the addresses %j", (env, urls) => {
  const settings = readSettings(env);
  expect(settings && [settings.traces?.url.href, settings.metrics?.url.href]).toEqual(urls);
});

it("prefers a signal's own headers, protocol and timeout, and the service's own variable", () => {
  const { traces, metrics, resource } = readSettings({
    ...ENDPOINT,
    OTEL_EXPORTER_OTLP_HEADERS: "Authorization=Basic%20a+b==, x-team = a b,",
    OTEL_EXPORTER_OTLP_METRICS_HEADERS: "x-other=1",
    OTEL_EXPORTER_OTLP_METRICS_PROTOCOL: "http/json",
    OTEL_EXPORTER_OTLP_METRICS_TIMEOUT: "250",
    OTEL_RESOURCE_ATTRIBUTES: "service.name=theirs,place=K%C3%B6ln%2C DE",
    OTEL_SERVICE_NAME: "mine",
  });
  expect(traces).toMatchObject({ protocol: "http/protobuf", timeoutMs: 10_000 });
  expect(traces.headers).toEqual({ authorization: "Basic a+b==", "x-team": "a b" });
  expect(metrics).toMatchObject({ protocol: "http/json", timeoutMs: 250, headers: { "x-other": "1" } });
  expect(resource).toEqual({ "service.name": "mine", place: "Köln, DE" });
});

it.each([
  ["True", true],
  ["SPAN_ONLY", true],
  ["span_and_event", true],
  ["EVENT_ONLY", false],
  ["NO_CONTENT", false],
  ["false", false],
])("takes the capture mode %s as %s", (mode, capture) => {
  expect(readSettings({ ...ENDPOINT, OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: mode }).capture).toBe(capture);
});

it.each([
  ["OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", '"grpc", which ATN does not support'],
  ["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "localhost:4318", "Write it as http://HOST:4318"],
  ["OTEL_METRICS_EXPORTER", "prometheus", "otlp or none"],
  ["OTEL_EXPORTER_OTLP_HEADERS", "Authorization: Basic aGlkZGVu==", "read. Write it as name=value,name=value.$"],
  ["OTEL_EXPORTER_OTLP_HEADERS", "a=b%0D%0Ac: d", "name=value"],
  ["OTEL_RESOURCE_ATTRIBUTES", "production", "name=value"],
  ["OTEL_BSP_SCHEDULE_DELAY", "5s", "milliseconds"],
])("names %s, and the fix, when it is %j", (name, value, fix) => {
  expect(() => readSettings({ ...ENDPOINT, [name]: value })).toThrow(new RegExp(`^${name} .*${fix}`));
});
