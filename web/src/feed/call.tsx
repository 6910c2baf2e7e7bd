import { FilePen, FileText, FolderOpen, Globe, Hourglass, Search, Send, Terminal, Wrench } from "lucide-react";
import { useMemo } from "react";
import { useRow } from "../state/roster.ts";
import { hrefOf } from "../state/route.ts";
import { cost, objectIn } from "../ui/format.ts";
import { Output } from "../ui/output.tsx";
import { Spelled } from "../ui/spelled.tsx";
import { Mark, Status, useStateOf } from "../ui/status.tsx";
import { changesIn, Diff, editIn, Input } from "../ui/values.tsx";
import { Fold } from "./fold.tsx";
import type { Call } from "./items.ts";
import { Awaited, outcomeIn } from "./reports.tsx";

const ICONS = [
  [/^bash$/, Terminal],
  [/^(edit|write)_file$/, FilePen],
  [/^read_file$/, FileText],
  [/^list_directory/, FolderOpen],
  [/^search_files$/, Search],
  [/^web_/, Globe],
  [/^post_message/, Send],
  [/^await_agent/, Hourglass],
] as const;

/** The fields that say most of what a call is about, the most telling first. */
const SUBJECTS = ["command", "pattern", "path", "url", "query", "agent_id", "target", "name"];

const PREVIEW_LINES = 14;

function Delegation({ id, task }: { id: string; task: string }) {
  const row = useRow(id);
  const state = useStateOf(row);
  return (
    <a className="delegation" href={hrefOf(id)} title={task.slice(0, 500)}>
      <span aria-hidden="true">🚀</span>
      <span className="delegation-title">
        <span className="clip">{row?.title ?? id}</span>
        <span aria-hidden="true">↗</span>
      </span>
      <span className="faint">{row ? cost(row) : row === null && "Removed"}</span>
      {state && <Status state={state} />}
    </a>
  );
}

export function CallItem({ id, call: { name, input: json, result, state } }: { id: string; call: Call }) {
  const { input, edit, changes } = useMemo(() => {
    const input = objectIn(json);
    const edit = editIn(name, input);
    return { input, edit, changes: edit && changesIn(edit) };
  }, [name, json]);

  const started = result && !result.is_error && /^(create_agent|trigger_run|run_workflow)$/.test(name);
  const child = started && (objectIn(result.text)?.agent_id ?? input?.agent_id);
  if (typeof child === "string") return <Delegation id={child} task={String(input?.prompt ?? input?.message ?? "")} />;

  const outcome = name === "await_agent" && result && !result.is_error && outcomeIn(result.text);
  if (outcome) return <Awaited id={`${id} ${outcome.execution_id}`} outcome={outcome} />;

  const Icon = ICONS.find(([pattern]) => pattern.test(name))?.[1] ?? Wrench;
  const subject = [...SUBJECTS.map((key) => input?.[key]), ...Object.values(input ?? {})].find(
    (value) => typeof value === "string",
  );
  const lines = (side: "added" | "removed") => changes?.reduce((sum, each) => sum + (each[side] ? each.count : 0), 0);
  const isShort = changes && changes.reduce((sum, { count }) => sum + count, 0) <= PREVIEW_LINES;
  const summary = (
    <>
      <Icon />
      <b>
        <Spelled text={name} />
      </b>
      <code className={subject === input?.command ? "clip in-order" : "clip"}>
        <Spelled text={subject?.slice(0, 300) ?? ""} />
      </code>
      {changes && (
        <span className="diff-count">
          <ins>+{lines("added")}</ins> {Boolean(lines("removed")) && <del>−{lines("removed")}</del>}
        </span>
      )}
      {result ? result.is_error && <Mark state="failed" /> : <Mark state={state} />}
    </>
  );

  return (
    <Fold id={id} summary={summary} preview={edit && isShort && !result?.is_error && <Diff {...edit} />}>
      <Input tool={name} input={input ?? json} />
      {result && (
        <div className={result.is_error ? "result failed" : "result"}>
          <span className="caption">{result.is_error ? "Error" : "Result"}</span>
          <Output text={result.text} />
          {result.images?.map(({ media_type, base64 }) => (
            <img key={base64.slice(-64)} src={`data:${media_type};base64,${base64}`} alt={`What ${name} returned`} />
          ))}
        </div>
      )}
    </Fold>
  );
}
