import { AtnError } from "../../core/errors.ts";
import type { Cli } from "../cli.ts";
import { confirmInTerminal, questionOn, trustLines } from "../trust.ts";

export default async function trust(cli: Cli, { remove }: { remove?: boolean }): Promise<number> {
  const { out, isInteractive } = cli;
  const session = await cli.open({ seed: false });
  const cwd = process.cwd();
  if (remove) {
    const result = await session.call("distrust_project", { cwd });
    const lines = result.folders.map((folder) => `No longer trusted: ${folder}`);
    out.print(result, lines.length ? lines : ["Nothing is trusted here."]);
    return 0;
  }

  const views = await session.call("get_trust", { cwd });
  if (!views.length)
    throw new AtnError("missing", "There is no .mcp.json in this folder, or above it in its repository.");
  if (views.every(({ problem }) => problem))
    throw new AtnError("invalid", views.map(({ problem }) => problem).join(" "));
  const lines: string[] = [];
  for (const view of views) {
    const { folder, status, digest, problem } = view;
    if (!digest) {
      lines.push(`${problem}`);
      continue;
    }
    const asks = isInteractive && status !== "trusted" && view.servers.length > 0;
    if (!asks) lines.push(...trustLines(view));
    if (asks && !(await confirmInTerminal(cli, questionOn(view)))) {
      lines.push("Not trusted.");
      continue;
    }
    await session.call("trust_project", { folder, digest });
    view.status = "trusted";
    if (view.servers.length) lines.push("Trusted. `atn trust --remove` takes that back.");
  }
  out.print(views, lines);
  return views.every(({ status }) => status === "trusted") ? 0 : 1;
}
