import { resolve } from "node:path";
import { AtnError } from "../../core/errors.ts";
import { storedPath } from "../../core/places.ts";
import type { Cli } from "../cli.ts";

export default async function clusterForget({ open, out, home }: Cli, given: string): Promise<void> {
  const session = await open();
  const full = resolve(given);
  for (const path of [given, storedPath(full, home) || full]) {
    if (!(await session.call("forget_folder", { path })).forgotten) continue;
    return out.print({ forgotten: path }, [
      `Forgot ${path}. The next node that writes there records its folder as the shared one.`,
    ]);
  }
  throw new AtnError("missing", `The cluster knows no workspace at ${full}. Give the path as the error named it.`);
}
