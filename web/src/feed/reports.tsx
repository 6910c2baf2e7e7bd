/** What ATN tells a model as JSON, laid out for a reader. */
import type { ResultOf } from "../api/types.ts";
import { Who } from "../ui/controls.tsx";
import { dotted, objectIn } from "../ui/format.ts";
import { Spelled } from "../ui/spelled.tsx";
import { labelOf, Mark, type State } from "../ui/status.tsx";
import { Input } from "../ui/values.tsx";
import { Result } from "./body.tsx";

export interface Outcome {
  agent_id: string;
  execution_id: string;
  status: State;
  result?: string;
  error?: string;
  isCut?: boolean;
}

/** What `await_agent` gave, if the child had ended. A long one has been cut, and is no longer JSON. */
export function outcomeIn(text: string): Outcome | undefined {
  const whole = objectIn(text);
  if (whole) return "result" in whole || "error" in whole ? (whole as unknown as Outcome) : undefined;
  const start = text.slice(0, 1500).replace(/\\(u\w{0,3})?$/, "");
  const cut = objectIn(`${start}"}`) ?? objectIn(`${start}\\"}`);
  return cut?.result ? { ...(cut as unknown as Outcome), isCut: true } : undefined;
}

export function Awaited({ id, outcome }: { id: string; outcome: Outcome }) {
  const { agent_id, execution_id, status, result, error, isCut = false } = outcome;
  return (
    <article className="message awaited">
      <header>
        <Mark state={status} />
        <Who id={agent_id} />
        <span>{labelOf(status).toLowerCase()}</span>
        <span className="tag">Awaited</span>
      </header>
      {result === undefined ? (
        <p className="message-error">{error}</p>
      ) : (
        <Result id={id} text={result} of={execution_id} isCut={isCut} />
      )}
    </article>
  );
}

export type Fleet = ResultOf<"get_snapshot">["agents"];

/** The agents in a note that is a briefing. */
export function fleetIn(note: string): Fleet | undefined {
  const { agents, counts } = objectIn(note.slice(note.lastIndexOf("\n") + 1)) ?? {};
  return counts && Array.isArray(agents) ? agents : undefined;
}

export function Briefing({ fleet }: { fleet: Fleet }) {
  return (
    <ul className="briefing">
      {fleet.map(({ id, status, about, schedule }) => (
        <li key={id}>
          <Mark state={status} />
          <b>{id}</b>
          <span className="faint">{dotted(labelOf(status), about, typeof schedule === "string" && schedule)}</span>
        </li>
      ))}
    </ul>
  );
}

export type Answer = NonNullable<ResultOf<"get_inbox">[number]["answer"]>;

const VERDICTS = { approved: "You approved", denied: "You denied", cancelled: "Its run ended with no answer" };

interface Request {
  tool: string;
  input: unknown;
  hosts: string[] | null;
}

/** A request for approval, or a question, that is settled. */
export function Answered({ request, answer: { status, reason, question } }: { request: Request; answer: Answer }) {
  const { tool, input, hosts } = request;
  return (
    <>
      <p>
        <Spelled text={question ?? `Asked to ${hosts ? `reach ${hosts.join(", ")} with` : "use"} ${tool}`} />
      </p>
      {!question && <Input tool={tool} input={input} />}
      <p className="verbatim">
        <b>{question && status === "approved" ? "You answered" : VERDICTS[status]}</b>
        {reason ? `: ${reason}` : "."}
      </p>
    </>
  );
}
