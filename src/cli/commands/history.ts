import { glimpse, outputText } from "../../core/text.ts";
import type { ResultOf } from "../../runtime/client.ts";
import type { Cli } from "../cli.ts";
import { wholeNumber } from "../input.ts";
import { all, pages } from "../pages.ts";
import { dollars, fromNow, marked, span, tokens } from "../terminal/format.ts";
import { table } from "../terminal/table.ts";

type Execution = ResultOf<"get_history">[number];

function took({ started_at, ended_at }: Execution): string {
  return started_at && ended_at ? span(Date.parse(ended_at) - Date.parse(started_at)) : "";
}

export default async function history(
  { open, out }: Cli,
  agent_id: string,
  { limit }: { limit?: string },
): Promise<void> {
  const most = wholeNumber("--limit", limit);
  const session = await open();
  const found = await all(
    pages<Execution>((limit, last) => session.call("get_history", { agent_id, limit, before: last?.id }), { most }),
  );
  const lines = table(
    out.json ? [] : found,
    [
      { head: "#", cell: ({ id }) => id.slice(id.indexOf("@") + 1), right: true },
      { head: "STATUS", cell: ({ status }) => marked(status) },
      { head: "WHEN", cell: ({ created_at }) => fromNow(created_at) },
      { head: "TOOK", cell: took, right: true },
      ...(found.some(({ model }) => model) ? [{ head: "MODEL", cell: ({ model }: Execution) => model ?? "" }] : []),
      { head: "TOKENS", cell: ({ usage }) => tokens(usage.total_tokens), right: true },
      { head: "COST", cell: ({ usage }) => dollars(usage.cost_usd), right: true },
      { head: "RESULT", cell: ({ error, output }) => glimpse(error ?? outputText(output)), flexible: true },
    ],
    out.width,
  );
  out.print(found, found.length ? lines : [`${agent_id} has not run yet.`]);
}
