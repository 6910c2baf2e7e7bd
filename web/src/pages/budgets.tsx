/** Each budget, with what is left of it and how to get more. */
import { OWNER, type ResultOf } from "../api/types.ts";
import { hrefOf } from "../state/route.ts";
import { useName } from "../ui/controls.tsx";
import { capital, when } from "../ui/format.ts";
import { Meter, TOKENS, USD } from "./meter.tsx";

type Budget = ResultOf<"get_spend_report">["budgets"][number];

function BudgetMeter({ budget }: { budget: Budget }) {
  const { holder, key, period, limit, spent, left, unconfirmed, renews_at } = budget;
  const { say } = key === "usd" ? USD : TOKENS;
  const name = useName(holder);
  const of = key === "usd" || key === "tokens" ? "" : ` on ${key}`;
  return (
    <Meter
      label={`${period === "execution" ? "Per run" : capital(period)}${of}, ${holder === OWNER ? "all agents" : name}`}
      // The figure is the one that the rest of the page adds up to.
      value={`${say(Math.max(0, spent - unconfirmed))} of ${say(limit)}`}
      part={spent}
      whole={limit}
      isTight={spent > limit * 0.8}
    >
      {left ? `${say(left)} left` : "Used up"}
      {unconfirmed > 0 && `, as ${say(unconfirmed)} is set aside for calls that were cut off and may have been billed`}.{" "}
      {renews_at ? `Renews ${when(renews_at)}.` : "Each run has it anew."}{" "}
      {holder === OWNER ? (
        <>
          To raise it, set <code>budgets.{key}</code> in <code>config.yaml</code>.
        </>
      ) : (
        <a href={hrefOf(holder, "settings")}>Raise it in Settings</a>
      )}
    </Meter>
  );
}

export function Budgets({ budgets }: { budgets: Budget[] }) {
  if (!budgets.length) return null;
  return (
    <>
      <h2 className="section-title">Budgets</h2>
      <ul aria-label="Budgets">
        {budgets.map((budget, index) => (
          <BudgetMeter key={index} budget={budget} />
        ))}
      </ul>
    </>
  );
}

/** Follows an error, and leads to the budgets if one of them was its cause. */
export function BudgetLink({ agent, error }: { agent: string; error: string }) {
  if (!error.includes("Out of budget: ")) return null;
  return (
    <>
      {" "}
      <a href={hrefOf(agent, "spend")}>See its budgets</a>
    </>
  );
}
