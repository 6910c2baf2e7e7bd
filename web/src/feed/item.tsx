import { Brain, StickyNote } from "lucide-react";
import { memo, useDeferredValue } from "react";
import type { Execution } from "../api/types.ts";
import { ChangesLink } from "../changes/runs.tsx";
import { BudgetLink } from "../pages/budgets.tsx";
import { hrefOf } from "../state/route.ts";
import type { Thread } from "../state/thread.ts";
import { Said } from "../ui/controls.tsx";
import { CopyButton } from "../ui/copy.tsx";
import { cost, dotted, lasted, plural, runName } from "../ui/format.ts";
import { Markdown } from "../ui/markdown.tsx";
import { uncoloured } from "../ui/output.tsx";
import { labelOf, Mark } from "../ui/status.tsx";
import { Fields } from "../ui/values.tsx";
import { CallItem } from "./call.tsx";
import { Fold } from "./fold.tsx";
import type { Item, Step } from "./items.ts";
import { MessageItem } from "./message.tsx";
import { Briefing, type Fleet } from "./reports.tsx";
import { Rewind } from "./rewind.tsx";
import { WorkflowProgress } from "./workflow.tsx";

function Aside({ id, label, text, icon: Icon }: { id: string; label: string; text: string; icon: typeof Brain }) {
  const summary = (
    <>
      <Icon />
      <b>{label}</b>
      <span className="clip">{text.slice(0, 200)}</span>
    </>
  );
  return (
    <Fold id={id} summary={summary}>
      <p className="plain">{text}</p>
    </Fold>
  );
}

/** Deferred, so that parsing a long reply as it streams gives way to typing and scrolling. */
function Text({ text }: { text: string }) {
  return (
    <div className="reply">
      <Markdown text={useDeferredValue(text)} />
      <CopyButton text={text} label="Copy reply" />
    </div>
  );
}

function BriefingItem({ id, fleet }: { id: string; fleet: Fleet }) {
  const summary = (
    <>
      <StickyNote />
      <b>Briefing</b>
      <span className="clip">{plural(fleet.length, "agent")}, as this conversation began</span>
    </>
  );
  return (
    <Fold id={id} summary={summary}>
      <Briefing fleet={fleet} />
    </Fold>
  );
}

/** Steps count from 0, as they do in errors and in `STEP_INDEX`. */
function StepItem({ id, step: { index, execution, output } }: { id: string; step: Step }) {
  const { type, name } = execution.steps[index] ?? {};
  const gist = uncoloured(String(output?.stdout ?? output?.target ?? output?.source ?? "").slice(0, 1000)).slice(
    0,
    200,
  );
  const summary = (
    <>
      <Mark state={output ? "completed" : execution.status} />
      <b>{name ?? `Step ${index}`}</b>
      <span className="tag">{dotted(name && `step ${index}`, type)}</span>
      {gist && <code className="clip">{gist}</code>}
    </>
  );
  const filled = Object.entries(output ?? {}).filter(([, value]) => value !== "");
  return (
    <div className="step">
      <Fold id={id} summary={summary}>
        {output ? (
          <Fields value={Object.fromEntries(filled)} printed={["stdout", "stderr"]} />
        ) : (
          <p className="faint">It has no output.</p>
        )}
      </Fold>
      {type === "code" && <WorkflowProgress execution={execution} step={index} />}
    </div>
  );
}

function Ending({ execution }: { execution: Execution }) {
  const { id, agent, status, error, usage } = execution;
  return (
    <div className="ending" data-state={status}>
      {error && (
        <p className="ending-error">
          <Mark state={status} />
          <span>
            <Said text={uncoloured(error)} />
            <BudgetLink agent={agent} error={error} />
          </span>
        </p>
      )}
      <p className="rule">
        <a href={hrefOf(agent, "timeline", { execution: id })} title="See its timeline">
          {dotted(`${runName(id)} ${labelOf(status).toLowerCase()}`, lasted(execution), cost(usage))}
        </a>
        <ChangesLink execution={execution} />
      </p>
    </div>
  );
}

export const FeedItem = memo(function FeedItem({ item, thread }: { item: Item; thread: Thread }) {
  switch (item.kind) {
    case "message":
      return (
        <MessageItem message={item.message} at={item.at} isUnread={item.isUnread}>
          {item.began && thread.scope.conversation && (
            <Rewind thread={thread} before={item.began} message={item.message} />
          )}
        </MessageItem>
      );
    case "unread":
      return (
        <button type="button" className="button more" onClick={thread.readOlderUnread}>
          Show earlier unread messages
        </button>
      );
    case "briefing":
      return <BriefingItem id={item.key} fleet={item.fleet} />;
    case "text":
      return <Text text={item.text} />;
    case "thinking":
      return <Aside id={item.key} icon={Brain} label="Thinking" text={item.text} />;
    case "aside":
      return <Aside id={item.key} icon={StickyNote} label={item.label} text={item.text} />;
    case "call":
      return <CallItem id={item.key} call={item} />;
    case "step":
      return <StepItem id={item.key} step={item} />;
    case "fork":
      return <p className="rule faint">Forked here</p>;
    case "ending":
      return <Ending execution={item.execution} />;
  }
});
