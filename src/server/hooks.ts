/** Webhooks. Nothing of a request is parsed until its sender has shown that it knows the secret. */
import { createHmac } from "node:crypto";
import type { Webhooks } from "../runtime/webhooks.ts";
import { givingWay } from "../system/give-way.ts";
import { type Bodies, checkDeclaredSize } from "./bodies.ts";
import { fail } from "./failure.ts";
import { bearerOf, isSame } from "./guards.ts";
import { MOST_VALUES, tooManyValues } from "./limits.ts";
import type { Exchange } from "./options.ts";
import { parseJson } from "./request.ts";

export async function serveHook(c: Exchange, webhooks: Webhooks, bodies: Bodies, agentId: string): Promise<Response> {
  const bytes = await provenBody(c, bodies, await webhooks.secretOf(agentId));
  if (!bytes) {
    return fail(
      c,
      "refused",
      "There is no such webhook, or the signature or bearer token does not match its secret.",
      401,
    );
  }
  const type = c.req.header("content-type")?.toLowerCase() ?? "";
  const receipt = await webhooks.deliver(agentId, {
    id: c.req.header("x-github-delivery") ?? c.req.header("idempotency-key"),
    event: c.req.header("x-github-event") ?? null,
    body: await givingWay(() => bodyOf(new TextDecoder().decode(bytes), type)),
  });
  return c.json(receipt, 202);
}

/** The body, if its sender knows the secret. Only a signature needs the body read to tell. */
async function provenBody(c: Exchange, bodies: Bodies, secret: string | undefined): Promise<Buffer | undefined> {
  const bearer = bearerOf(c);
  const signature = c.req.header("x-hub-signature-256")?.toLowerCase() ?? "";
  if (!bearer && !signature) return undefined;
  checkDeclaredSize(c);
  // An agent with no webhook costs the same work and gets the same answer, so that ids cannot be found by trying.
  if (isSame(bearer, secret ?? "") && secret) return bodies.trusted(c);
  if (!/^sha256=[0-9a-f]{64}$/.test(signature)) return undefined;
  const body = await bodies.unproven(c);
  const digest = createHmac("sha256", secret ?? "")
    .update(body)
    .digest("hex");
  return isSame(signature, `sha256=${digest}`) && secret ? body : undefined;
}

function bodyOf(text: string, type: string): unknown {
  if (!text) return null;
  if (/[/+]json\b/.test(type)) return parseJson(text);
  if (!type.startsWith("application/x-www-form-urlencoded")) return text;
  // `curl -d` calls anything a form.
  if (!/^[^\s"{[=]+=/.test(text)) return jsonOrText(text);
  if (text.split("&", MOST_VALUES + 1).length > MOST_VALUES) throw tooManyValues();
  const form = Object.fromEntries(new URLSearchParams(text));
  // GitHub's forms have one field, which holds the JSON.
  return form.payload !== undefined && Object.keys(form).length === 1 ? jsonOrText(form.payload) : form;
}

function jsonOrText(text: string): unknown {
  try {
    return parseJson(text);
  } catch {
    return text;
  }
}
