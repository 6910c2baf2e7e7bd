/** Spans are made from stored events, with ids that any host would arrive at, so nothing is held while a run lasts. */
import { hash, randomInt } from "node:crypto";
import { type Attributes, type HrTime, SpanKind, SpanStatusCode, TraceFlags } from "@opentelemetry/api";
import { JsonTraceSerializer, ProtobufTraceSerializer } from "@opentelemetry/otlp-transformer";
import type { StoredEvent } from "../core/events.ts";
import * as counters from "../store/counters.ts";
import type { Tx } from "../store/store.ts";
import type { Collector } from "./collector.ts";
import { contentOf, fit } from "./content.ts";
import type { Source } from "./conventions.ts";
import { consume } from "./cursor.ts";
import { type ExecutionEvent, leadUpTo, originOf } from "./history.ts";
import { createTracker, type Span } from "./spans.ts";

type Finished = Parameters<typeof JsonTraceSerializer.serializeRequest>[0][number];

const SERIALIZERS = { "http/protobuf": ProtobufTraceSerializer, "http/json": JsonTraceSerializer };
const SALT = "telemetry:salt";
const LEASE_MARGIN_MS = 30_000;

export function tracesExport(source: Source, collector: Collector): () => Promise<void> {
  const { store, capture } = source;
  let salt: number | undefined;

  async function take(page: StoredEvent[]): Promise<void> {
    salt ??= await store.transact(saltOf);
    const spans: Finished[] = [];
    for (const events of Map.groupBy(page.filter(isTraced), (event) => event.execution_id).values()) {
      // A short read for each, as commits wait in the same line.
      spans.push(...(await store.read((tx) => spansOf(tx, events, { ...source, salt }))));
    }
    if (spans.length) await collector.post(SERIALIZERS[collector.protocol].serializeRequest(spans));
  }

  const leaseMs = collector.timeoutMs + LEASE_MARGIN_MS;
  return () => consume(store, { signal: "traces", pageSize: capture ? 200 : 1000, leaseMs, take });
}

/** Tells this home's ids from another's, whose executions have the same names. */
async function saltOf(tx: Tx): Promise<number> {
  const salt = (await counters.get(tx, SALT)) || randomInt(1, 2 ** 48);
  await counters.set(tx, SALT, salt);
  return salt;
}

function isTraced(event: StoredEvent): event is ExecutionEvent {
  return (
    event.execution_id !== null && /^(step\.|tool\.|model\.|execution\.(completed|failed|killed))/.test(event.type)
  );
}

const hrTime = (ms: number): HrTime => [Math.floor(ms / 1000), (ms % 1000) * 1e6];

/** The spans that some events of one execution end. */
async function spansOf(tx: Tx, events: ExecutionEvent[], source: Source & { salt: unknown }): Promise<Finished[]> {
  const { resource, scope, capture, salt } = source;
  const { config, secrets } = tx.settings;
  const [first] = events as [ExecutionEvent];
  const origin = await originOf(tx, first);
  if (!origin) return [];
  const digest = (...parts: unknown[]) => hash("sha256", JSON.stringify([salt, ...parts]));
  const traceId = digest("trace", origin.run_id).slice(0, 32);
  const contextOf = (key: unknown) => ({ traceId, spanId: digest(key).slice(0, 16), traceFlags: TraceFlags.SAMPLED });

  function finish({ key, parent, name, isClient, start, attributes, error }: Span, at: string, content = {}): Finished {
    const end = Math.max(start, Date.parse(at));
    const about = { "gen_ai.agent.name": first.agent_id, "atn.execution.id": first.execution_id };
    const all = Object.entries({ ...about, ...attributes, ...content, "error.type": error?.type });
    const message = capture && error?.message ? fit(tx, String(error.message)) : undefined;
    return {
      name: secrets.mask(name),
      kind: isClient ? SpanKind.CLIENT : SpanKind.INTERNAL,
      spanContext: () => contextOf(key),
      parentSpanContext: parent === undefined ? undefined : contextOf(parent),
      ...{ startTime: hrTime(start), endTime: hrTime(end), duration: hrTime(end - start), ended: true },
      status: { code: error ? SpanStatusCode.ERROR : SpanStatusCode.UNSET, message },
      attributes: secrets.mask(Object.fromEntries(all.filter(([, value]) => value != null))) as Attributes,
      ...{ resource, instrumentationScope: scope, links: [], events: [] },
      ...{ droppedAttributesCount: 0, droppedEventsCount: 0, droppedLinksCount: 0 },
    };
  }

  const track = createTracker(origin, config);
  for (const earlier of await leadUpTo(tx, first, origin)) track(earlier);
  const finished: Finished[] = [];
  for (const event of events) {
    const spans = track(event);
    const content = capture && spans.length ? await contentOf(tx, event) : {};
    finished.push(...spans.map((span) => finish(span, event.at, span === spans.at(-1) ? content : {})));
  }
  return finished;
}
