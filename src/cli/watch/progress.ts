/** The lines that tell of a run as it goes. */
import type { AtnEvent } from "../../core/events.ts";
import { glimpse } from "../../core/text.ts";
import { detailOf } from "../events.ts";
import { dim, type Text, yellow } from "../terminal/text.ts";
import type { Row } from "./tree.ts";

/** What must outlast a live tree, which shows only the present. */
export function noticeOf(event: AtnEvent): Text {
  const { type, data } = event;
  if (type === "budget.unpriced") return [yellow("warning: "), data.warning];
  if (type === "model.retried" && data.next_provider !== data.provider) {
    return dim(`${event.agent_id}: ${glimpse(detailOf(event), 400)}`);
  }
  if (type === "message.posted" && event.agent_id === "user" && ["post", "alarm"].includes(data.kind)) {
    return [yellow("message "), `${detailOf(event)} `, dim("(atn inbox)")];
  }
  return undefined;
}

/** For a pipe: a line for each thing that an agent does. */
export function plainLine(event: AtnEvent, row: Row): string | undefined {
  const words = wordsFor(event, row);
  return words && `${row.agent}: ${glimpse(words, 400)}`;
}

function wordsFor(event: AtnEvent, { title, parent }: Row): string | undefined {
  const { type, data } = event;
  switch (type) {
    case "execution.started":
      return title ? `started: ${title}` : "started";
    case "execution.recovered":
      return `resumed after a ${data.after}`;
    case "execution.completed":
      return "completed";
    case "execution.failed":
    case "execution.killed":
      // The error of the run itself is its result.
      return `${type.slice("execution.".length)}${parent ? `: ${data.error}` : ""}`;
    case "execution.restarted":
      return `failed, and starts ${detailOf(event)}`;
    case "conversation.compacted":
      return "compacted its conversation";
    case "approval.answered":
      return `approval ${detailOf(event)}`;
    case "tool.completed":
      return data.is_error ? detailOf(event) : undefined;
    case "script.logged":
    case "step.started":
    case "tool.started":
    case "model.retried":
      return detailOf(event);
    default:
      return undefined;
  }
}
