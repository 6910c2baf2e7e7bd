/** The web page's files. They hold nothing of the owner's, so they need no token. */

import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { serveStatic } from "@hono/node-server/serve-static";
import type { MiddlewareHandler } from "hono";
import { PACKAGE } from "../system/package.ts";
import type { Env } from "./options.ts";

const BUILT = fileURLToPath(new URL("dist/web", PACKAGE));

/** The page shows what models and webhooks wrote, so nothing in it may run inline or load from elsewhere. */
const POLICY = [
  "default-src 'none'",
  ...["script", "style", "font", "connect", "manifest"].map((kind) => `${kind}-src 'self'`),
  "img-src 'self' data:",
  ...["base-uri", "form-action", "frame-ancestors"].map((directive) => `${directive} 'none'`),
];

export const SAFE_HEADERS = new Map([
  ["content-security-policy", POLICY.join("; ")],
  ["x-content-type-options", "nosniff"],
  ["x-frame-options", "DENY"],
  ["referrer-policy", "no-referrer"],
  ["cross-origin-opener-policy", "same-origin"],
  ["cross-origin-resource-policy", "same-origin"],
  ["cache-control", "no-store"],
]);

export function servePage(root = BUILT): MiddlewareHandler<Env> {
  let files: MiddlewareHandler<Env> | undefined;
  return async (c, next) => {
    if (existsSync(join(root, "index.html"))) {
      files ??= serveStatic({ root });
      return files(c, next);
    }
    const advice = "The web page has not been built: run `npm run build`. The API works without it.\n";
    return c.req.path === "/" ? c.text(advice, 404) : next();
  };
}
