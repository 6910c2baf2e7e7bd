/** What the demo's agents make of their tools' results, and the lines in which they pass it up the tree. */
import { extname } from "node:path";
import { glimpse } from "../../core/text.ts";
import type { ScriptedRequest } from "../../testing/index.ts";
import { count, whole } from "../terminal/format.ts";
import { pad, paint, widthOf } from "../terminal/text.ts";

/** The area of the files that lie in no folder. */
export const TOP = ".";

export interface Finding {
  line: string;
  area: string;
  /** Missing where the folder could not be read. */
  files?: number;
  /** The listing was cut short, so there are more. */
  isCut: boolean;
  kinds: string;
}

export function entriesIn(listing: string): { entries: string[]; isCut: boolean } {
  const lines = listing === "[No entries]" ? [] : listing.split("\n");
  const isCut = /^\[Cut at \d+ entries/.test(lines.at(-1) ?? "");
  return { entries: isCut ? lines.slice(0, -1) : lines, isCut };
}

export function findingOf(path: string, listing: string | undefined): string {
  const area = path === TOP ? "(top level)" : glimpse(path, 24);
  if (listing === undefined) return `- ${area} holds files that I may not read.`;
  const { entries, isCut } = entriesIn(listing);
  const files = entries.filter((entry) => !entry.endsWith("/"));
  const kinds = [...Map.groupBy(files, (file) => /^\.\w{1,8}$/.exec(extname(file))?.[0] ?? "other")]
    .toSorted(([, a], [, b]) => b.length - a.length)
    .slice(0, 3)
    .map(([kind, { length }]) => `${length} ${kind}`);
  return `- ${area} holds ${isCut ? "at least " : ""}${count(files.length, "file")}${kinds.length ? `: ${kinds.join(", ")}` : ""}.`;
}

/** The latest report of each child that this conversation made. One that is asked again may report to a later survey. */
export function findingsHeard({ heard, results }: ScriptedRequest): Finding[] {
  const isOwn = (id: string) => results.some((result) => result.includes(`"agent_id":"${id}"`));
  const reports = new Map<string, Finding[]>();
  for (const [, sender = "", text = ""] of heard.matchAll(/<message [^>]*?from="([^"]+)"(.*?)<\/message>/gs)) {
    const findings = findingsIn(text);
    if (findings.length && isOwn(sender)) reports.set(sender, findings);
  }
  return [...reports.values()].flat();
}

function findingsIn(text: string): Finding[] {
  const lines = text.matchAll(
    /^- (.*) holds (?:(at least )?([\d,]+) files?(?:: (.*))?|files that I may not read)\.$/gm,
  );
  return [...lines].map(([line, area = "", atLeast, files, kinds = ""]) => ({
    ...{ line, area, kinds, isCut: Boolean(atLeast) },
    files: files === undefined ? undefined : Number(files.replaceAll(",", "")),
  }));
}

interface Context {
  title: string | undefined;
  /** Folders at the top level that no scout was sent to. */
  unvisited: number;
  isCut: boolean;
}

/** Markdown that reads as well in a terminal as on the page. */
export function report(findings: Finding[], { title, unvisited, isCut }: Context): string {
  const total = findings.reduce((sum, { files = 0 }) => sum + files, 0);
  const isPartial = unvisited > 0 || findings.some((finding) => finding.isCut || finding.files === undefined);
  const rows = findings
    .toSorted((a, b) => (b.files ?? 0) - (a.files ?? 0) || a.area.localeCompare(b.area))
    .map(({ area, files, isCut, kinds }) => [
      area.replaceAll("|", "\\|"),
      files === undefined ? "?" : `${whole(files)}${isCut ? "+" : ""}`,
      files === undefined ? "could not be read" : kinds,
    ]);
  const cells = [["Folder", "Files", "Mostly"], ...rows];
  const widths = [0, 1, 2].map((column) => Math.max(...cells.map((row) => widthOf(row[column]))));
  cells.splice(
    1,
    0,
    widths.map((width, column) => "-".repeat(width - 1) + (column === 1 ? ":" : "-")),
  );
  const aligned = (cell: string, column: number) =>
    paint(pad(cell, widths[column] ?? 0, column === 1 ? "right" : "left"));
  return [
    `# Survey of ${title ? glimpse(title, 60) : "this folder"}`,
    `It holds ${isPartial ? "at least " : ""}${count(total, "file")}, leaving out what git ignores.`,
    cells.map((row) => `| ${row.map(aligned).join(" | ")} |`).join("\n"),
    findings.some((finding) => finding.isCut) && "A + means that the listing was cut short, and there are more.",
    unvisited > 0 && `${isCut ? "At least " : ""}${count(unvisited, "more folder")} went without a scout.`,
    "A scripted model wrote this, from the results of real tools.",
  ]
    .filter(Boolean)
    .join("\n\n");
}
