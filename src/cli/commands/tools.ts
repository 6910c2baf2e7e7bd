import { glimpse } from "../../core/text.ts";
import type { Cli } from "../cli.ts";
import { table } from "../terminal/table.ts";
import { bold, dim, type Text, yellow } from "../terminal/text.ts";

export default async function tools({ open, out, signal }: Cli): Promise<void> {
  const found = await (await open()).call("list_tools", { cwd: process.cwd() }, { signal });
  const rows = [...Map.groupBy(found.tools, ({ source }) => source)].flatMap(([source, tools], index): Text[][] => [
    ...(index ? [[]] : []),
    [bold(source)],
    ...tools.map(({ name, description }) => [`  ${name}`, dim(glimpse(description))]),
  ]);
  out.print(
    found,
    table(rows, [{ cell: ([name]) => name }, { cell: ([, about]) => about, flexible: true }], out.width),
  );
  out.say(...found.problems.map(yellow));
}
