/** The live tree as lines that fit a window. */
import { isOpen } from "../../core/lifecycle.ts";
import { glimpse } from "../../core/text.ts";
import { childCounts } from "../events.ts";
import { count, dollars, mark, span, spent, tokens, whole } from "../terminal/format.ts";
import { branches } from "../terminal/table.ts";
import { dim, fit, pad, red, type Text, widthOf, yellow } from "../terminal/text.ts";
import type { Row } from "./tree.ts";

export interface Window {
  width: number;
  height: number;
  now: number;
  /** When the watching began. */
  since: number;
}

export function drawTree(roots: Row[], { width, height, now, since }: Window): Text[] {
  const all = branches(roots, (row) => row.children).map(({ node }) => node);
  if (!all.length || height < 2) return [];
  const logs = logsIn(all, Math.floor((height - 1) / 3));
  const chosen = choose(all, height - 1 - [...logs.values()].flat().length);
  const isChosen = (row: Row) => chosen.has(row);
  const shown = branches(roots.filter(isChosen), (row) => row.children.filter(isChosen));

  const most = Math.floor(width / 2);
  const names = shown.map(({ node, stem }) => nameOf(node, stem, most));
  const nameWidth = Math.max(0, ...names.map(widthOf));
  const costWidth = Math.max(0, ...shown.map(({ node }) => dollars(node.cost_usd).length));
  const lines = shown.flatMap(({ node, stem }, index) => {
    const cost = costWidth ? dollars(node.cost_usd).padStart(costWidth + 2) : "";
    const figures = width < 50 ? "" : tokens(node.total_tokens).padStart(8) + cost;
    const room = Math.min(width, 120) - nameWidth - 2 - figures.length;
    const line = [pad(names[index], nameWidth + 2), pad(fit(activityOf(node, now), room), room), dim(figures)];
    const under = stem.replace("├─", "│ ").replace("└─", "  ") + (node.children.some(isChosen) ? "│ " : "  ");
    return [line, ...(logs.get(node) ?? []).map((text) => fit([dim(under.slice(-most)), glimpse(text, 400)], width))];
  });
  return [...lines, fit(summary(roots, all, shown.length, now - since), width)];
}

/** As many of the scripts' last lines as there is room for. Those at work come first. */
function logsIn(all: Row[], room: number): Map<Row, string[]> {
  const rows = all.filter(({ logs }) => logs).sort((a, b) => +isOpen(b.status) - +isOpen(a.status));
  const each = Math.max(1, Math.floor(room / rows.length));
  return new Map(rows.slice(0, room).map((row) => [row, row.logs?.slice(-each) ?? []]));
}

/** Where not all fit: those in trouble, then those at work from the top down, then the rest; each with its ancestors. */
function choose(all: Row[], room: number): Set<Row> {
  if (all.length <= room) return new Set(all);
  // Hundreds of failures must not hide what is still at work.
  const failures = new Set(all.filter(({ status }) => status === "failed").slice(0, Math.ceil(room / 3)));
  const rank = (row: Row) => {
    const { status, paused, depth } = row;
    if (failures.has(row) || (status === "waiting" && paused)) return 0;
    if (status === "failed") return all.length;
    return depth + (isOpen(status) ? 1 : all.length);
  };
  const chosen = new Set<Row>();
  for (const row of all.toSorted((a, b) => rank(a) - rank(b))) {
    if (chosen.size >= room) break;
    const line: Row[] = [];
    for (let each: Row | undefined = row; each && !chosen.has(each); each = each.parent) line.push(each);
    if (chosen.size + line.length <= room) for (const each of line) chosen.add(each);
  }
  return chosen;
}

/** Where room is short, the parent's part of a child's id goes first, and then the outer branches. */
function nameOf({ agent, parent, status, paused }: Row, stem: string, most: number): Text {
  const isLong = stem.length + 2 + agent.length > most && parent && agent.startsWith(`${parent.agent}.`);
  const name = isLong ? `…${agent.slice(parent.agent.length)}` : agent;
  const deepest = Math.max(most - 10, 3);
  const lines = stem.length > deepest ? `…${stem.slice(1 - deepest)}` : stem;
  return fit([dim(lines), mark(paused ? "paused" : status), " ", name], most);
}

function activityOf({ status, doing, paused, title, parent, children, script }: Row, now: number): Text {
  if (paused) {
    const left = Math.ceil(((paused.until ?? now) - now) / 1000);
    return yellow(left > 0 ? `${left < 10 ? `${left}s` : span(left * 1000)} to wait: ${paused.why}` : paused.why);
  }
  const counts = script && childCounts(script);
  if (counts && isOpen(status)) return [counts, doing === "sleeping" && dim(" · sleeping")];
  if (counts && status === "completed") return dim(counts);
  // How a run ended is printed in full beneath its tree.
  if (!parent && !isOpen(status)) return dim(status);
  if (status === "failed") return red(doing);
  if (!isOpen(status)) return dim(doing || status);
  if (status === "waiting" && !doing) {
    const open = children.filter((child) => isOpen(child.status)).length;
    return open ? `waiting for ${count(open, "agent")}` : "waiting";
  }
  const isVague = ["", "thinking", "writing"].includes(doing);
  return [doing || (status === "queued" ? "queued" : "working"), isVague && title && dim(` · ${title}`)];
}

function summary(roots: Row[], all: Row[], shown: number, elapsed: number): Text {
  let hidden = -shown;
  const counts = (["running", "waiting", "queued", "completed", "failed", "killed"] as const).map((status) => {
    const number = all.reduce((sum, row) => sum + Number(row.status === status) + (row.folded?.[status] ?? 0), 0);
    hidden += number;
    return number && `${whole(number)} ${status === "completed" ? "done" : status}`;
  });
  const sum = (key: "total_tokens" | "cost_usd") => roots.reduce((total, root) => total + root[key], 0);
  const total = spent({ total_tokens: sum("total_tokens"), cost_usd: sum("cost_usd") });
  const time = elapsed < 10_000 ? `${Math.floor(elapsed / 1000)}s` : span(elapsed);
  return dim([hidden && `+${whole(hidden)} more`, ...counts, total, time].filter(Boolean).join(" · "));
}
