import { stringify } from "yaml";
import { budgetLines } from "../budgets.ts";
import type { Cli } from "../cli.ts";
import { errorText } from "../problems.ts";
import { count, fromNow, localTime, marked, scheduleText, spent, whole } from "../terminal/format.ts";
import { facts, indented } from "../terminal/table.ts";
import { bold, dim, red } from "../terminal/text.ts";

export default async function show({ open, out }: Cli, agent_id: string): Promise<void> {
  const agent = await (await open()).call("get_agent", { agent_id });
  const {
    id,
    name,
    mode,
    one_shot,
    schedule,
    next_run,
    last_execution: last,
    budgets = [],
    file_errors: errors = [],
  } = agent;
  const about = facts(
    [
      ["Status", [marked(agent.status)]],
      ["Kind", `${mode}, ${one_shot ? "one-shot" : "persistent"}`],
      ["Parent", agent.parent_id !== "user" && agent.parent_id],
      ["Children", agent.children > 0 && whole(agent.children)],
      ["Written by", agent.authors?.join(", ")],
      ["File", agent.file ? [agent.file] : undefined],
      ["File error", errors.length > 0 && errors.map((error) => red(errorText(error)))],
      [
        "Schedule",
        schedule !== null && `${scheduleText(schedule)}${next_run ? `; next at ${localTime(next_run)}` : ""}`,
      ],
      ["Last run", last ? `${last.id}, ${last.status} ${fromNow(last.ended_at ?? last.created_at)}` : "never"],
      ["Error", last?.error],
      ["Workspace", last && [last.workspace]],
      ["Unread", agent.unread > 0 && count(agent.unread, "message")],
      ["Spent", spent(agent.usage)],
      ["Budgets", budgetLines(budgets, out.width - 12)],
    ],
    out.width,
  );
  const definition = stringify(agent.definition, {
    lineWidth: Number.isFinite(out.width) ? out.width - 4 : 0,
  }).trimEnd();
  out.print(agent, [
    [bold(id), name !== id && dim(`  ${name}`)],
    "",
    ...about,
    "",
    dim(errors.length ? "Last good definition" : "Definition"),
    ...indented(definition, out.width),
  ]);
}
