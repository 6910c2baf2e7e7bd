/** Reads the server's unified diff, which has a section for each file, in the order of its `files`. */

/** Lines of one kind. A `gap` is not of the file: it begins a hunk, or says that the last line break is missing. */
export interface Block {
  kind: "added" | "removed" | "same" | "gap";
  lines: string[];
}

export interface FilePatch {
  blocks: Block[];
  /** What the lines do not show, such as a new mode. */
  notes: string[];
  added: number;
  removed: number;
}

const KINDS: Record<string, Block["kind"]> = { "+": "added", "-": "removed", " ": "same", "\\": "gap" };

function noteOn(line: string): string[] {
  if (line.startsWith("new mode ")) return [`Its mode is now ${line.slice("new mode ".length)}.`];
  if (line === "new file mode 120000") return ["It is a link."];
  if (line.startsWith("Binary files ")) return ["It is not text."];
  return line.startsWith("Files ") ? ["The change is too large to show."] : [];
}

function fileIn(section: string): FilePatch {
  const file: FilePatch = { blocks: [], notes: [], added: 0, removed: 0 };
  for (const line of section.split("\n").slice(1)) {
    const last = file.blocks.at(-1);
    const start = /^@@ -\S+ \+(\d+)/.exec(line)?.[1];
    const kind = KINDS[line.charAt(0)];
    if (start) file.blocks.push({ kind: "gap", lines: Number(start) > 1 ? [`Line ${start}`] : [] });
    else if (!last) file.notes.push(...noteOn(line));
    else if (kind) {
      if (kind === last.kind) last.lines.push(line.slice(1));
      else file.blocks.push({ kind, lines: [line.slice(1)] });
      if (kind === "added" || kind === "removed") file[kind]++;
    }
  }
  return file;
}

/** Each line of a file's content begins with a sign, so none can pass for a section's first line. */
export function filesIn(patch: string): FilePatch[] {
  return patch ? patch.split("\ndiff --git ").map(fileIn) : [];
}
