/** Events are counted just before each export, so what a killed host had not yet sent is left for the next. */
import { JsonMetricsSerializer, ProtobufMetricsSerializer } from "@opentelemetry/otlp-transformer";
import { MeterProvider, MetricReader } from "@opentelemetry/sdk-metrics";
import type { StoredEvent } from "../core/events.ts";
import * as executions from "../store/executions.ts";
import type { Collector } from "./collector.ts";
import { modelAttributes, modelCallIn, type Source, TOKEN_NAMES } from "./conventions.ts";
import { consume } from "./cursor.ts";

const SERIALIZERS = { "http/protobuf": ProtobufMetricsSerializer, "http/json": JsonMetricsSerializer };

/** Collects only when it is asked to. */
class Reader extends MetricReader {
  protected async onForceFlush(): Promise<void> {}
  protected async onShutdown(): Promise<void> {}
}

/** For a histogram of seconds, whose buckets double from `least`. */
function seconds(description: string, least: number) {
  const explicitBucketBoundaries = Array.from({ length: 14 }, (_, index) => least * 2 ** index);
  return { description, unit: "s", advice: { explicitBucketBoundaries } };
}

export function metricsExport({ store, resource, scope }: Source, collector: Collector): () => Promise<void> {
  const reader = new Reader();
  const meter = new MeterProvider({ resource, readers: [reader] }).getMeter(scope.name, scope.version);
  const usage = TOKEN_NAMES.map(([kind, name]) => ({
    kind,
    counter: meter.createCounter(`gen_ai.client.inference.usage.${name}`, { unit: "{token}" }),
  }));
  const duration = meter.createHistogram("gen_ai.client.inference.duration", seconds("Length of a model call", 0.01));
  const cost = meter.createCounter("atn.cost", { description: "Cost of model calls", unit: "{USD}" });
  const wakeDelay = meter.createHistogram("atn.wake.delay", seconds("From a wake until a worker takes it on", 0.002));
  const depth = meter.createGauge("atn.queue.depth", { description: "Executions yet to start", unit: "{execution}" });
  const active = meter.createGauge("atn.executions", { description: "Executions under way", unit: "{execution}" });

  function count(event: StoredEvent): void {
    if (event.type === "execution.woken") wakeDelay.record(Number(event.data.delay_ms) / 1000);
    const call = modelCallIn(event);
    if (!call) return;
    const { tokens, cost_usd, duration_ms, fault } = call;
    const attributes = modelAttributes(call, store.settings.config);
    if (duration_ms !== undefined) {
      duration.record(duration_ms / 1000, { ...attributes, ...(fault && { "error.type": fault }) });
    }
    if (cost_usd) cost.add(cost_usd, attributes);
    for (const { kind, counter } of usage) {
      if (tokens?.[kind]) counter.add(tokens[kind], { ...attributes, "gen_ai.token.modality": "unknown" });
    }
  }

  return async () => {
    await consume(store, { signal: "metrics", pageSize: 1000, leaseMs: 30_000, take: (page) => page.forEach(count) });
    const { queued = 0, running = 0, waiting = 0 } = await store.read(executions.countOpen);
    depth.record(queued);
    active.record(running, { "atn.execution.status": "running" });
    active.record(waiting, { "atn.execution.status": "waiting" });
    const { resourceMetrics } = await reader.collect();
    await collector.post(SERIALIZERS[collector.protocol].serializeRequest(resourceMetrics));
  };
}
