import type { HttpBindings } from "@hono/node-server";
import type { Context } from "hono";
import type { AtnError } from "../core/errors.ts";
import type { Client } from "../runtime/client.ts";
import type { Webhooks } from "../runtime/webhooks.ts";

export interface AppOptions {
  client: Client;
  webhooks: Webhooks;
  /** Throws while the store cannot be written. */
  checkHealth(): Promise<void>;
  /** The owner's bearer token. */
  token: string;
  /** A second token, for commands that attach, and what they are answered with. */
  pass: string;
  proof: string;
  /** The name or address that the server listens on. */
  host: string;
  publicUrl?: string | undefined;
  /** The folder of the web page, in place of the one in the package. */
  webRoot?: string;
  closing: AbortSignal;
  /** Hears of errors that are nobody's fault but ATN's. */
  onFault(error: AtnError): void;
}

export type Env = { Bindings: HttpBindings };
export type Exchange = Context<Env>;
