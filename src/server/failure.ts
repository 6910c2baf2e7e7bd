/** Errors as the API gives them. */
import type { ContentfulStatusCode } from "hono/utils/http-status";
import { AtnError, type Cause } from "../core/errors.ts";
import type { Exchange } from "./options.ts";

const STATUSES = {
  invalid: 400,
  missing: 404,
  refused: 409,
  too_large: 413,
  unavailable: 503,
  internal: 500,
} as const satisfies Record<Cause | "internal", number>;

export type Code = keyof typeof STATUSES;

export function describeError(error: unknown): { code: Code; message: string } {
  if (error instanceof AtnError) return { code: error.code, message: error.message };
  return { code: "internal", message: "ATN failed unexpectedly. The output of its host has the cause." };
}

export function fail(c: Exchange, code: Code, message: string, status: ContentfulStatusCode = STATUSES[code]) {
  if (status === 401) c.header("www-authenticate", 'Bearer realm="atn"');
  return c.json({ error: { code, message } }, status);
}
