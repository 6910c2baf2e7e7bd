import type { AtnEvent, EventOf } from "../core/events.ts";
import { glimpse } from "../core/text.ts";
import { callText, span, spent, whole } from "./terminal/format.ts";

export function stepText({ index, name, type }: EventOf<"step.started">["data"]): string {
  return `step ${index}: ${name ? `${name} (${type})` : type}`;
}

export function childCounts({ completed, failed, running }: EventOf<"script.progress">["data"]): string {
  const counts = Object.entries({ done: completed, failed, running });
  return counts.flatMap(([word, number]) => (number ? `${whole(number)} ${word}` : [])).join(" · ");
}

/** What an event says beyond its type. */
export function detailOf({ type, data, agent_id }: AtnEvent): string {
  switch (type) {
    case "agent.created":
      return data.title === agent_id ? "" : data.title;
    case "agent.status":
      return data.reason ? `${data.status}: ${data.reason}` : data.status;
    case "execution.started":
      return `by ${data.started_by ?? data.origin}`;
    case "execution.completed":
      return data.preview;
    case "execution.failed":
    case "execution.killed":
    case "budget.exceeded":
      return data.error;
    case "execution.restarted":
      return `again in ${span(data.delay_ms)}: ${data.error}`;
    case "step.started":
      return stepText(data);
    case "step.completed":
      return [stepText(data), data.preview].filter(Boolean).join(": ");
    case "step.failed":
      return `${stepText(data)}: ${data.error}`;
    case "script.logged":
      return data.text;
    case "script.progress":
      return childCounts(data);
    case "model.completed": {
      const cost = spent({ total_tokens: data.tokens.input + data.tokens.output, cost_usd: data.cost_usd ?? 0 });
      return `${data.provider}:${data.model} ${cost}`;
    }
    case "model.retried":
      return `${data.error} (${data.next_provider === data.provider ? "trying again" : `trying ${data.next_provider}`})`;
    case "tool.started":
      return callText(data.name, data.input);
    case "tool.completed":
      return `${data.name}${data.is_error ? " failed" : ""}: ${data.preview}`;
    case "message.posted":
      return `from ${data.source}${data.preview && `: ${data.preview}`}`;
    case "approval.requested":
      return `#${data.approval_id} ${callText(data.tool, JSON.stringify(data.input))}`;
    case "approval.answered":
      return `#${data.approval_id} ${data.status}${data.reason ? `: ${data.reason}` : ""}`;
    case "budget.unpriced":
      return data.warning;
    default:
      return glimpse(
        Object.entries(data)
          .map(([key, value]) => `${key}: ${value}`)
          .join(", "),
      );
  }
}
