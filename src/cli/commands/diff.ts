import type { Cli } from "../cli.ts";
import { bold, cyan, dim, green, red, type Text } from "../terminal/text.ts";

export default async function diff({ open, out }: Cli, id: string | undefined): Promise<void> {
  const input = { execution_id: id, cwd: process.cwd(), patch: !out.json };
  const { execution_id, files, patch, undone, incomplete } = await (await open()).call("get_diff", input);
  if (!out.json && files.length) out.say(dim(`The changes of ${execution_id}${undone ? ", which were undone" : ""}:`));
  if (incomplete) out.say(incomplete);
  out.print({ execution_id, files }, files.length ? coloured(patch) : [`${execution_id} changed no file.`]);
}

function coloured(patch: string): Text[] {
  let isHeader = false;
  return patch
    .replace(/\r?\n$/, "")
    .split(/\r?\n/)
    .map((line) => {
      isHeader = line.startsWith("diff ") || (isHeader && !line.startsWith("@@"));
      const style = isHeader ? bold : { "@": cyan, "+": green, "-": red }[line.charAt(0)];
      return style ? style(line) : line;
    });
}
