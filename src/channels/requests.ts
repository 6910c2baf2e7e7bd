/** An approval or a question as a chat shows it, and what its buttons mean. */
import { createHmac } from "node:crypto";
import type { Outgoing } from "../core/channels.ts";
import { OWNER } from "../core/definition.ts";
import { howToAnswer, questionIn } from "../core/questions.ts";
import type { Approval } from "../core/records.ts";
import { glimpse } from "../core/text.ts";
import { escaped, spelledOut } from "../core/unseen.ts";
import { answerQuestion, approve, deny } from "../operations/inbox.ts";
import { perform } from "../operations/operation.ts";
import type { Tx } from "../store/store.ts";
import type { Controls } from "./service.ts";
import { concat, marked, type Styled } from "./styled.ts";

/** Every request begins with this, and nothing else that ATN sends has it. */
const SIGN = "🔐";
/** More than anybody reads on a phone. What is not shown cannot be approved there. */
const MOST_CHARS = 30_000;

/** For any text that a model may have written. */
export function withoutSign(text: string): string {
  return text.replaceAll(SIGN, "🔒");
}

const exactly = (text: string) => spelledOut(text).replaceAll(SIGN, escaped);
const oneLine = (text: string) => exactly(text).replaceAll("\n", "\\n");

function fieldsOf({ input }: Approval): Styled {
  const isMapping = typeof input === "object" && input !== null && !Array.isArray(input);
  const fields = Object.entries(isMapping ? input : { input }).map(([key, value]) => {
    const text = typeof value === "string" && value.trim() ? value : JSON.stringify(value, null, 2);
    return concat([`${oneLine(key)}:\n`, marked("block", exactly(text ?? "null"))]);
  });
  return concat(fields, "\n");
}

export function requestText(approval: Approval): Styled {
  const { id, agent_id, tool, hosts, why } = approval;
  const asked = questionIn(approval);
  if (asked) {
    const options = (asked.options ?? []).map((option, index) => `\n${index + 1}. ${oneLine(option)}`);
    const question = withoutSign(asked.question.toWellFormed());
    return concat([marked("bold", `${SIGN} Question ${id} from ${agent_id}`), "\n", question, ...options]);
  }
  const wish = oneLine(hosts ? `reach ${hosts.join(", ")} with ${tool}` : `use ${tool}`);
  const fields = fieldsOf(approval);
  const shown = fields.text.length > MOST_CHARS ? "It is too long to show here. Read it with `atn approvals`." : fields;
  return concat([marked("bold", `${SIGN} Approval ${id}: ${agent_id} asks to ${wish}`), oneLine(why), shown], "\n");
}

/** For a service that has no buttons to offer, or no way to reply. */
export function requestHint(approval: Approval): string {
  return `\n\n${howToAnswer(approval)}.`;
}

export function outcomeText(approval: Approval | undefined): string {
  if (approval?.status === "denied") return "✗ Denied";
  if (approval?.status !== "approved") return "No longer needed";
  if (questionIn(approval)) return `✓ Answered: ${glimpse(withoutSign(approval.reason ?? ""), 60)}`;
  return approval.for_run ? "✓ Approved for this run" : "✓ Approved";
}

interface Choice {
  label: string;
  choose(tx: Tx): Promise<unknown>;
}

function choicesOf(approval: Approval): Choice[] {
  const [owner, approval_id] = [{ id: OWNER }, approval.id];
  const asked = questionIn(approval);
  if (asked) {
    return (asked.options ?? []).map((text) => ({
      label: glimpse(text, 60),
      choose: (tx) => perform(tx, answerQuestion, owner, { approval_id, text }),
    }));
  }
  const no: Choice = { label: "Deny", choose: (tx) => perform(tx, deny, owner, { approval_id }) };
  if (fieldsOf(approval).text.length > MOST_CHARS) return [no];
  return [
    { label: "Approve", choose: (tx) => perform(tx, approve, owner, { approval_id }) },
    { label: "Allow for this run", choose: (tx) => perform(tx, approve, owner, { approval_id, for_run: true }) },
    no,
  ];
}

/** One button's data tells nothing of another's. It is within Telegram's 64 bytes. */
function signed({ id, body }: Outgoing, what: string): string {
  const secret = body.kind === "request" ? body.secret : "";
  return `${id}-${createHmac("sha256", secret).update(what).digest("hex").slice(0, 32)}`;
}

export function controlsOf(row: Outgoing, approval: Approval): Controls {
  const buttons = choicesOf(approval).map(({ label }, index) => ({ label, data: signed(row, `button ${index}`) }));
  return { buttons, key: signed(row, "key") };
}

/** The id of the row that a button's data claims to be of. */
export function rowIn(data: string): number | undefined {
  const [, id] = /^(\d{1,15})-[0-9a-f]{32}$/.exec(data) ?? [];
  return id ? Number(id) : undefined;
}

export function choiceFor(row: Outgoing, approval: Approval, data: string): Choice | undefined {
  return choicesOf(approval).find((_, index) => signed(row, `button ${index}`) === data);
}
