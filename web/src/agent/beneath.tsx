/** What an interrupt, a kill or a removal means for the agents beneath one. */
import "./beneath.css";
import { useCall } from "../state/use-call.ts";
import { plural } from "../ui/format.ts";

const useDescendants = (agent_id: string) =>
  useCall("get_descendants", { agent_id }, ({ type }) => /^agent\.(created|updated|removed)/.test(type)).data;

function Names({ agents, more = 0 }: { agents: { id: string; title: string }[]; more?: number }) {
  return (
    <ul className="beneath">
      {agents.map(({ id, title }) => (
        <li key={id} className="clip" title={id}>
          {title}
        </li>
      ))}
      {more > 0 && <li className="faint">and {more.toLocaleString("en")} more</li>}
    </ul>
  );
}

export function Affected({ id }: { id: string }) {
  const found = useDescendants(id);
  if (!found) return null;
  const { count, first } = found;
  if (!count) return <p>There is no agent beneath it.</p>;
  return (
    <>
      <p>This covers {plural(count, "agent")} beneath it:</p>
      <Names agents={first} more={count - first.length} />
    </>
  );
}

const MOST_NAMED = 8;

/** Its checkbox gives the form their ids. */
export function GoingOn({ id }: { id: string }) {
  const scheduled = useDescendants(id)?.scheduled;
  if (!scheduled?.length) return null;
  const isOne = scheduled.length === 1;
  return (
    <>
      <p>
        {isOne
          ? "This agent beneath it has a schedule, and goes on:"
          : "These agents beneath it have schedules, and go on:"}
      </p>
      <Names agents={scheduled.slice(0, MOST_NAMED)} more={scheduled.length - MOST_NAMED} />
      <label className="check">
        <input type="checkbox" name="deactivate" value={scheduled.map(({ id }) => id).join(" ")} /> Deactivate{" "}
        {isOne ? "it" : "them"} too
      </label>
    </>
  );
}
