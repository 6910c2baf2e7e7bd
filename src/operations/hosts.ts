/** The hosts that the owner has allowed permanently, in a workspace. */
import { resolve } from "node:path";
import { z } from "zod";
import { AtnError } from "../core/errors.ts";
import type { Approval } from "../core/records.ts";
import { iso } from "../core/text.ts";
import * as executions from "../store/executions.ts";
import * as hosts from "../store/hosts.ts";
import type { Tx } from "../store/store.ts";
import { workspaceOfRun } from "../supervisor/approvals.ts";
import { defineOperation, ownerOnly } from "./operation.ts";

/** Returns the workspace. */
export async function allowForGood(tx: Tx, approval: Approval): Promise<string> {
  if (!approval.hosts) {
    throw new AtnError(
      "invalid",
      `Approval ${approval.id} is for a call of ${approval.tool}. Only a request for a host can be approved permanently.`,
    );
  }
  const workspace = await workspaceOfRun(tx, await executions.get(tx, approval.execution_id));
  for (const host of approval.hosts) await hosts.allow(tx, workspace, host);
  return resolve(tx.settings.home, workspace);
}

function hostView(tx: Tx, { workspace, host, created_at }: hosts.AllowedHost) {
  return { host, workspace: resolve(tx.settings.home, workspace), created_at: iso(created_at) };
}

export const listHosts = defineOperation({
  description: "List the hosts that the owner has allowed permanently, each with its workspace.",
  input: z.strictObject({}),
  route: "GET /hosts",
  access: "read",
  allowed: ownerOnly,
  run: async (tx) => (await hosts.all(tx)).map((each) => hostView(tx, each)),
});

export const revokeHost = defineOperation({
  description: "Take back a host that was allowed permanently. Agents must ask for it again, from their next call on.",
  input: z.strictObject({
    host: z.string().min(1),
    workspace: z.string().startsWith("/").optional().describe("Take it back only in this workspace. Default: in all"),
  }),
  route: "POST /hosts/revoke",
  access: "write",
  allowed: ownerOnly,
  async run(tx, _, { host, workspace }) {
    const isMeant = (each: hosts.AllowedHost) =>
      each.host === host.toLowerCase() && (!workspace || hostView(tx, each).workspace === resolve(workspace));
    const meant = (await hosts.all(tx)).filter(isMeant);
    if (!meant.length) {
      throw new AtnError(
        "missing",
        `${host} is not allowed in ${workspace ?? "any workspace"}. \`atn hosts\` lists those that are.`,
      );
    }
    for (const each of meant) await hosts.revoke(tx, each);
    return meant.map((each) => hostView(tx, each));
  },
});
