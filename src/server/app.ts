/** Everything that the server answers, in the order in which a request meets it. */
import type { RequestListener } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { Hono } from "hono";
import { AtnError, messageOf } from "../core/errors.ts";
import { createBodies } from "./bodies.ts";
import { serveEvents } from "./events.ts";
import { describeError, fail } from "./failure.ts";
import { noStrangers, ownerOnly } from "./guards.ts";
import { serveHealth } from "./health.ts";
import { serveHook } from "./hooks.ts";
import type { McpEndpoint } from "./mcp.ts";
import type { AppOptions, Env } from "./options.ts";
import { SAFE_HEADERS, servePage } from "./page.ts";
import { callRoutes } from "./routes.ts";
import { createSignIn } from "./sign-in.ts";

export function createApp(options: AppOptions): RequestListener {
  const { client, webhooks, closing, onFault } = options;
  const app = new Hono<Env>();
  const signIn = createSignIn(options);
  const bodies = createBodies();
  let mcp: Promise<McpEndpoint> | undefined;

  app.use((c, next) => {
    c.env.outgoing.setHeaders(SAFE_HEADERS);
    closing.throwIfAborted();
    return next();
  });

  // A load balancer or a tunnel reaches these two under a name of its own.
  app.get("/healthz", serveHealth(options));
  app.post("/hooks/:id{[\\w.-]+}", (c) => serveHook(c, webhooks, bodies, c.req.param("id")));

  app.use(noStrangers(options));
  app.get("/sign-in", signIn.answer);
  app.use("/api/*", ownerOnly(options, signIn));
  app.get("/api/events", (c) => serveEvents(c, client));
  app.get("/api/openapi.json", async (c) => c.json((await import("./openapi.ts")).describeApi()));
  app.all("/api/mcp", async (c) => {
    mcp ??= import("./mcp.ts").then(({ createMcpEndpoint }) => createMcpEndpoint(client));
    return (await mcp)(c, bodies.trusted);
  });
  app.route("/api", callRoutes(client, bodies.trusted));
  app.get("*", servePage(options.webRoot));

  app.notFound((c) => fail(c, "missing", `There is no ${c.req.method} route here. /api/openapi.json lists them all.`));
  app.onError((cause, c) => {
    if (closing.aborted) c.header("retry-after", "1");
    const { code, message } = describeError(closing.aborted ? closing.reason : cause);
    if (code === "internal" && !c.env.incoming.socket.destroyed) {
      onFault(new AtnError("unavailable", `${c.req.method} ${c.req.path} failed: ${messageOf(cause)}`, { cause }));
    }
    return fail(c, code, message);
  });

  // The host may be someone's program, whose `Request` and `Response` are not ours to replace.
  return getRequestListener(app.fetch, { overrideGlobalObjects: false });
}
