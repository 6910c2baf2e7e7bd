/** A run over time: a bar for each execution, and an arrow from each to whoever it started or woke. */
import "./timeline.css";
import { ChartGantt } from "lucide-react";
import { type CSSProperties, useEffect, useState } from "react";
import type { AtnEvent, ResultOf } from "../api/types.ts";
import { itemsOf } from "../feed/items.ts";
import { useConnection } from "../live/connection.ts";
import { hrefOf } from "../state/route.ts";
import { isOpen, type Thread } from "../state/thread.ts";
import { useCall } from "../state/use-call.ts";
import { Empty, Problem, useName } from "../ui/controls.tsx";
import { dotted, duration, runName, runNumber, when } from "../ui/format.ts";
import { Mark, useNeed } from "../ui/status.tsx";
import { type Lane, lanesOf, summaryOf } from "./timeline-lanes.ts";

type Data = ResultOf<"get_timeline">;
/** Where a time falls across the chart, from 0 to 1. */
type Scale = (time: number) => number;

const MOST_LANES = 300;
const TICKS_MS = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1e3, 2e3, 5e3, 1e4, 15e3, 3e4, 6e4, 12e4, 3e5, 6e5, 18e5, 36e5];

const across = (from: number, to = from) => ({ "--from": from, "--to": to }) as CSSProperties;

/** The server's time, going on from when it last said it. */
function useNow(said: string, isTicking: boolean): number {
  const [ahead, setAhead] = useState({ said, ms: 0 });
  useEffect(() => {
    if (!isTicking) return;
    const heard = performance.now();
    const timer = setInterval(() => setAhead({ said, ms: performance.now() - heard }), 500);
    return () => clearInterval(timer);
  }, [said, isTicking]);
  return Date.parse(said) + (ahead.said === said ? ahead.ms : 0);
}

function LaneRow({ lane, scale }: { lane: Lane; scale: Scale }) {
  const need = useNeed(({ execution_id }) => execution_id === lane.id);
  const wakers = [...new Set(lane.wakes.map(({ source }) => source))].join(", ");
  return (
    <li data-status={lane.status}>
      <a href={hrefOf(lane.agent, "feed", { execution: lane.id })}>
        <span className="lane-label" style={{ "--level": Math.min(lane.level, 5) } as CSSProperties}>
          <span className="lane-name">
            <Mark state={need ?? lane.status} />
            <b>{useName(lane.agent)}</b>
          </span>
          <span className="faint">{summaryOf(lane)}</span>
          {wakers && <span className="unseen">Woken by {wakers}</span>}
        </span>
        <span className="lane-bar" aria-hidden="true">
          {lane.stretches.map(({ kind, words, from, to }, index) => (
            <i
              key={index}
              data-kind={kind}
              style={across(scale(from), scale(to))}
              title={`${kind === "running" ? "Ran" : "Waited"} ${duration(to - from)} ${words}`.trim()}
            />
          ))}
        </span>
      </a>
    </li>
  );
}

/** Each spans the rows between two bars, so that a row can be as tall as its name needs. */
function Arrows({ lanes, scale }: { lanes: Lane[]; scale: Scale }) {
  const rows = new Map(lanes.map(({ id }, index) => [id, index + 1]));
  return lanes.flatMap(({ id, wakes, started_by }, index) =>
    wakes.map(({ at, source_execution }, nth) => {
      const [from, to] = [rows.get(source_execution ?? ""), index + 1];
      if (from === undefined || from === to) return null;
      return (
        <i
          key={`${id} ${nth}`}
          className={nth === 0 && source_execution === started_by ? "start" : "wake"}
          data-up={to < from || undefined}
          style={{ ...across(scale(Date.parse(at))), gridRow: `${Math.min(from, to) + 1} / ${Math.max(from, to) + 1}` }}
        />
      );
    }),
  );
}

function Chart({ data }: { data: Data }) {
  // Nothing is known to go on while ATN cannot be reached.
  const isLost = useConnection(({ link }) => link === "lost");
  const now = useNow(data.now, !isLost && data.executions.some(isOpen));
  const lanes = lanesOf(data.executions, now);
  const [root] = lanes;
  if (!root) return null;
  const start = root.stretches[0]?.from ?? now;
  const length = Math.max(1, (root.stretches.at(-1)?.to ?? now) - start);
  const scale: Scale = (time) => Math.min(1, Math.max(0, (time - start) / length));
  const step = TICKS_MS.find((ms) => length / ms < 4.5) ?? Math.ceil(length / 4 / 36e5) * 36e5;
  const ticks = Array.from({ length: Math.floor((length * 0.88) / step) + 1 }, (_, index) => index * step);

  return (
    <figure className="timeline" aria-label="Timeline">
      <figcaption className="section-title">
        <span>
          {runName(root.id)}{" "}
          <span className="faint">· {dotted(when(new Date(start).toISOString()), duration(length))}</span>
        </span>
        <span className="legend">
          <span data-kind="running">Running</span>
          <span data-kind="waiting">Waiting</span>
          <span data-kind="held">Held up</span>
          <span data-kind="start">Started</span>
          <span data-kind="wake">Woke</span>
        </span>
      </figcaption>
      <p className="axis" aria-hidden="true">
        {ticks.map((tick) => (
          <span key={tick} style={across(tick / length)}>
            {tick ? duration(tick) : 0}
          </span>
        ))}
      </p>
      <div className="lanes" style={{ gridTemplateRows: `repeat(${lanes.length}, auto)` }}>
        {ticks.map((tick) => (
          <i key={tick} className="tick" style={across(tick / length)} />
        ))}
        <Arrows lanes={lanes} scale={scale} />
        <ul>
          {lanes.map((lane) => (
            <LaneRow key={lane.id} lane={lane} scale={scale} />
          ))}
        </ul>
      </div>
      {lanes.length === MOST_LANES && <p className="faint">The first {MOST_LANES} executions are shown.</p>}
    </figure>
  );
}

/** No event marks the beginning of a wait for a slot, so an open run is read again at this pace. */
const OPEN_RUN_MS = 2000;

function Run({ id }: { id: string }) {
  const input = { execution_id: id, limit: MOST_LANES };
  const { data, error, refresh } = useCall(
    "get_timeline",
    input,
    ({ type }): boolean => !isOver && /^(agent\.status|execution|message\.posted)/.test(type),
  );
  const isOver = data !== undefined && !data.executions.some(isOpen);
  const isAtWork = data?.executions.some(({ status }) => status === "running");
  useEffect(() => {
    if (!isAtWork) return;
    const timer = setInterval(refresh, OPEN_RUN_MS);
    return () => clearInterval(timer);
  }, [isAtWork, refresh]);
  return (
    <>
      <Problem text={error?.message} />
      {data && <Chart data={data} />}
    </>
  );
}

/** The run at the top of a feed's view, if its reader has left the end. */
function runBeingRead({ store, scope, place }: Thread): string | undefined {
  const items = itemsOf(store.getState(), scope);
  const top = items.findIndex(({ key }) => key === place.top?.key);
  return top < 0 ? undefined : items.slice(top + 1).find((item) => item.kind === "ending")?.execution.id;
}

function Latest({ agentId, conversation }: { agentId: string; conversation: string | undefined }) {
  const matters = ({ agent_id, type }: AtnEvent) => agent_id === agentId && type === "execution.started";
  const { data, error } = useCall("get_feed", { agent_id: agentId, conversation, limit: 1 }, matters);
  if (!data) return <Problem text={error?.message} />;
  const [latest] = data.executions
    .filter(({ agent }) => agent === agentId)
    .sort((a, b) => runNumber(b.id) - runNumber(a.id));
  if (latest) return <Run key={latest.id} id={latest.id} />;
  return (
    <Empty icon={ChartGantt} title="It has not run yet">
      <p>A run’s timeline shows when each agent worked and waited, and who woke whom.</p>
    </Empty>
  );
}

interface Props {
  agentId: string;
  executionId?: string | undefined;
  conversation?: string | undefined;
  /** That of the feed which the reader comes from. */
  thread?: Thread;
}

/** Of the run that is named, or else is being read, or else is the latest of the conversation or the agent. */
export function Timeline({ agentId, executionId, conversation, thread }: Props) {
  const id = executionId ?? (thread && runBeingRead(thread));
  return id ? <Run key={id} id={id} /> : <Latest agentId={agentId} conversation={conversation} />;
}
