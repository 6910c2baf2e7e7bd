/** What an agent, or the owner, has spent with all beneath it. */
import "./spend.css";
import { type ReactNode, useEffect } from "react";
import { OWNER, type ResultOf } from "../api/types.ts";
import { useKept } from "../state/kept.ts";
import { eachMinute } from "../state/minutes.ts";
import { hrefOf } from "../state/route.ts";
import { useCall } from "../state/use-call.ts";
import { Problem, useName } from "../ui/controls.tsx";
import { count, dotted, money, plural } from "../ui/format.ts";
import { Segments } from "../ui/segments.tsx";
import { Budgets } from "./budgets.tsx";
import { type Amounts, Meter, share, TOKENS, type Unit, USD } from "./meter.tsx";

type Report = ResultOf<"get_spend_report">;

interface Period {
  days: number;
  /** One of those days, if it was picked from the chart. */
  day?: string | undefined;
}

const DAY_MS = 86_400_000;
const dayName = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", timeZone: "UTC" });
const nameOfDay = (day: string) => dayName.format(Date.parse(day));

const unitFor = (rows: Amounts[]) =>
  rows.some(({ cost_usd }) => cost_usd) || !rows.some(({ total_tokens }) => total_tokens) ? USD : TOKENS;

/** Never $0.00 for calls whose price is not known. */
function amountOf({ cost_usd, total_tokens, unpriced_calls }: Amounts & { unpriced_calls?: number }): string {
  if (cost_usd) return `${money(cost_usd)}${unpriced_calls ? " or more" : ""}`;
  return total_tokens ? dotted(TOKENS.say(total_tokens), Boolean(unpriced_calls) && "no known price") : money(0);
}

function Days({ report, onPick }: { report: Report; onPick(day: string | undefined): void }) {
  const { agent, days, today, by_day, budgets } = report;
  const unit = unitFor(by_day);
  const rows = new Map(by_day.map((row) => [row.day, row]));
  const dates = Array.from({ length: days }, (_, index) =>
    new Date(Date.parse(today) - (days - 1 - index) * DAY_MS).toISOString().slice(0, 10),
  );
  // The owner's list has agents' own budgets too, which do not limit the whole.
  const over = budgets.filter(({ holder }) => agent !== OWNER || holder === OWNER);
  const limit = Math.min(...over.flatMap((b) => (b.period === "daily" && b.key === unit.key ? b.limit : [])));
  const highest = Math.max(0, ...by_day.map(unit.of));
  // A limit far above every day would flatten them all.
  const isLimitShown = limit <= highest * 10;
  const top = isLimitShown ? Math.max(limit, highest) : highest;

  return (
    <figure className="days" aria-label="Spend by day">
      <div className="days-plot" data-picked={report.day ? "" : undefined}>
        <p
          className="days-line"
          data-limit={isLimitShown || undefined}
          style={share(isLimitShown ? limit : 1, isLimitShown ? top : 1)}
        >
          {isLimitShown ? `Daily budget ${unit.say(limit)}` : unit.say(top)}
        </p>
        {dates.map((date) => {
          const row = rows.get(date) ?? { cost_usd: 0, total_tokens: 0 };
          const label = `${nameOfDay(date)}: ${amountOf(row)}`;
          const isPicked = date === report.day;
          return (
            <button
              key={date}
              type="button"
              aria-label={label}
              title={label}
              aria-pressed={isPicked}
              disabled={!rows.has(date) && !isPicked}
              style={share(unit.of(row), top)}
              onClick={() => onPick(isPicked ? undefined : date)}
            />
          );
        })}
      </div>
      <figcaption>
        <span>{nameOfDay(dates[0] ?? today)}</span>
        <span>Pick a bar to see its day</span>
        <span>Today (UTC)</span>
      </figcaption>
    </figure>
  );
}

function AgentLink({ id }: { id: string }) {
  return (
    <a href={hrefOf(id, "spend")} title={id}>
      {useName(id)}
    </a>
  );
}

function Shares({ report: { agent, total, by_agent, dearest, by_model }, unit }: { report: Report; unit: Unit }) {
  const whole = unit.of(total);
  const own = { cost_usd: total.own_cost_usd, total_tokens: total.own_tokens };
  const hasOwn = agent !== OWNER && own.total_tokens > 0;
  const rest = whole - (hasOwn ? unit.of(own) : 0) - by_agent.reduce((sum, child) => sum + unit.of(child), 0);
  const meter = (key: string, label: ReactNode, row: Amounts) => (
    <Meter key={key} label={label} value={amountOf(row)} part={unit.of(row)} whole={whole} />
  );
  const ofAgent = (row: Amounts & { agent: string }) => meter(row.agent, <AgentLink id={row.agent} />, row);
  return (
    <>
      <h2 className="section-title">By subtree</h2>
      <ul aria-label="Spend by subtree">
        {hasOwn && meter("(own)", "Its own calls", own)}
        {by_agent.map(ofAgent)}
        {rest > whole / 1000 && (
          <Meter label="Other and removed agents" value={unit.say(rest)} part={rest} whole={whole} />
        )}
      </ul>
      {by_agent.some(({ own_tokens, total_tokens }) => own_tokens < total_tokens) && (
        <>
          <h2 className="section-title">Most expensive agents, by their own calls</h2>
          <ul aria-label="Most expensive agents">{dearest.map(ofAgent)}</ul>
        </>
      )}
      <h2 className="section-title">By model</h2>
      <ul aria-label="Spend by model">
        {by_model.map((row) => meter(`${row.provider}:${row.model}`, `${row.provider}:${row.model}`, row))}
      </ul>
    </>
  );
}

function Total({ report: { total, day, days, today }, unit }: { report: Report; unit: Unit }) {
  const only = day ?? (days === 1 && today);
  return (
    <p>
      <strong>{unit.say(unit.of(total))}</strong>
      <span className="faint">
        {dotted(
          only && `${nameOfDay(only)} (UTC)`,
          plural(total.calls, "model call"),
          `${count(total.input_tokens)} tokens in`,
          `${count(total.output_tokens)} out`,
          total.unpriced_calls > 0 && `${plural(total.unpriced_calls, "call")} with no known price`,
        )}
      </span>
    </p>
  );
}

export function Spend({ id }: { id: string }) {
  // One period for every agent, so that it stays on the way down the tree.
  const [{ days, day }, setPeriod] = useKept<Period>("spend-period", { days: 30 });
  const { data, error, refresh } = useCall("get_spend_report", { agent_id: id, days, day }, ({ type }) =>
    /^(model|budget|execution\.(recovered|killed|failed)|agent\.(created|updated|removed))/.test(type),
  );
  useEffect(() => eachMinute(refresh), [refresh]);
  // The last period's figures may stand in while the next are on their way, but not in place of them.
  const isOfOther = data && (data.days !== days || data.day !== (day ?? null));
  const report = error && isOfOther ? undefined : data;
  const unit = unitFor(report ? [report.total] : []);
  const budgets = report && <Budgets budgets={report.budgets} />;

  return (
    <div className="spend" aria-busy={Boolean(isOfOther && !error)}>
      <header>
        {report && <Total report={report} unit={unit} />}
        <Segments
          label="Period"
          value={day ? 0 : days}
          onChange={(days) => setPeriod({ days })}
          options={{ Today: 1, "7 days": 7, "30 days": 30, "90 days": 90 }}
        />
      </header>
      <Problem text={error && `${error.message}${report ? " These figures may be out of date." : ""}`} />
      {report && report.days > 1 && <Days report={report} onPick={(day) => setPeriod({ days, day })} />}
      {/* A run that is out of budget leads to its agent's, which must be in view. The owner's list can be long. */}
      {id !== OWNER && budgets}
      {report && report.total.calls > 0 && <Shares report={report} unit={unit} />}
      {id === OWNER && budgets}
    </div>
  );
}
