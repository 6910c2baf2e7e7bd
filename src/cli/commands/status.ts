import { summarize } from "../../definitions/problem.ts";
import { budgetLines } from "../budgets.ts";
import { channelLine } from "../channels.ts";
import type { Cli } from "../cli.ts";
import { errorText } from "../problems.ts";
import { reminderLine } from "../reminders.ts";
import { fromNow, whole } from "../terminal/format.ts";
import { facts } from "../terminal/table.ts";
import { dim, red, type Text, yellow } from "../terminal/text.ts";

const SHOWN = 10;

export default async function status(cli: Cli): Promise<void> {
  const { out, home } = cli;
  const session = await cli.open();
  const state = await session.call("get_status", {});
  const { nodes } = await session.call("list_nodes", {});
  const channels = await session.call("list_channels", {});
  const { url, pid, daemon } = session.address ?? {};
  const host = session.address ? { url, pid, daemon } : null;
  const hasDaemon = daemon || Boolean(nodes?.length);

  const counts = (of: object) =>
    Object.entries(of)
      .flatMap(([name, number]) => (number ? [`${whole(number)} ${name}`] : []))
      .join(", ");
  const runs = summarize(state.open.map(({ id }) => id)).replaceAll(";", ",");
  const hint = (text: string, command: string): Text[] => [[text, dim(`  ${command}`)]];
  const next = state.next_runs.map(
    ({ agent, at }) => `${agent} ${Date.parse(at) > Date.now() ? fromNow(at) : "is due"}`,
  );
  const lines = facts(
    [
      ["Home", [home]],
      [
        "Host",
        host
          ? [`${daemon ? `the daemon at ${url}` : "a command"}, process ${pid}`]
          : hint("none", runs ? "atn resume" : "atn serve"),
      ],
      [
        "Nodes",
        nodes ? nodes.map(({ name, pid }) => `${name}, process ${pid}`).concat(nodes.length ? [] : ["none"]) : false,
      ],
      ["Channels", channels.map(channelLine)],
      ["Agents", counts(state.agents) || "none"],
      ["File errors", state.file_errors.length > 0 && state.file_errors.map((error) => red(errorText(error)))],
      ["Work", runs ? `${runs} (${counts(state.executions)})` : "none"],
      ["Approvals", state.approvals > 0 && hint(`${whole(state.approvals)} waiting`, "atn approvals")],
      ["Inbox", state.unread ? hint(`${whole(state.unread)} unread`, "atn inbox") : "empty"],
      [
        "Next",
        [...next, ...(next.length && !hasDaemon ? [yellow("Schedules fire only while `atn serve` runs.")] : [])],
      ],
      [
        "Reminders",
        [
          ...state.reminders.slice(0, SHOWN).map(reminderLine),
          ...(state.reminders.length > SHOWN
            ? hint(`and ${state.reminders.length - SHOWN} more`, "atn reminders")
            : []),
          ...(state.reminders.length && !hasDaemon ? [yellow("Reminders come only while `atn serve` runs.")] : []),
        ],
      ],
      ["Budget", budgetLines(state.budgets, out.width - 11)],
    ],
    out.width,
  );
  out.print({ home, host, nodes, channels, ...state }, lines);
}
