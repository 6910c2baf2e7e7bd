/** The Agent Client Protocol's methods, on standard input and output. `sessions.ts` does their work. */
import { Readable, Writable } from "node:stream";
import { agent, type ClientCapabilities, ndJsonStream, PROTOCOL_VERSION, RequestError } from "@agentclientprotocol/sdk";
import { AtnError, messageOf } from "../../core/errors.ts";
import type { Client } from "../../runtime/client.ts";
import { version } from "../../system/package.ts";
import type { Cli } from "../cli.ts";
import { unless } from "../signals.ts";
import { createEditor } from "./editor.ts";
import { listSessions } from "./list.ts";
import { openSessions, type Sessions } from "./sessions.ts";

/** JSON-RPC's codes, and the protocol's own for what is not found. */
const CODES: Record<string, number> = { invalid: -32602, too_large: -32602, missing: -32002 };
const INTERNAL_ERROR = -32603;

/** Resolves when the editor has closed the connection. */
export async function serveEditor(
  cli: Cli,
  open: () => Promise<{ client: Client; agent_id: string }>,
  model: string | undefined,
): Promise<void> {
  let capabilities: ClientCapabilities = {};
  let opening: Promise<Sessions> | undefined;

  async function begin(): Promise<Sessions> {
    const { client, agent_id } = await open();
    const editor = createEditor(connection.client, capabilities, cli.out);
    return openSessions({
      client,
      editor,
      home: cli.home,
      agent: agent_id,
      model,
      signal: connection.signal,
      fail: cli.fail,
    });
  }

  /** An error's own sentence is its message, since that is the part that editors show. */
  async function withSessions<Result>(work: (sessions: Sessions) => Promise<Result>): Promise<Result> {
    try {
      opening ??= begin().catch((error) => {
        opening = undefined;
        throw error;
      });
      return await work(await opening);
    } catch (error) {
      throw new RequestError((error instanceof AtnError && CODES[error.code]) || INTERNAL_ERROR, messageOf(error));
    }
  }

  const connection = agent({ name: "atn" })
    .onRequest("initialize", ({ params }) => {
      capabilities = params.clientCapabilities ?? {};
      return {
        protocolVersion: PROTOCOL_VERSION,
        agentInfo: { name: "atn", title: "ATN", version },
        agentCapabilities: {
          loadSession: true,
          mcpCapabilities: { http: true },
          promptCapabilities: { image: true, embeddedContext: true },
          sessionCapabilities: { list: {}, resume: {}, close: {}, delete: {} },
        },
        authMethods: [],
      };
    })
    .onRequest("session/new", ({ params }) => withSessions((sessions) => sessions.create(params)))
    .onRequest("session/load", ({ params }) => withSessions((sessions) => sessions.load(params, { replay: true })))
    .onRequest("session/resume", ({ params }) => withSessions((sessions) => sessions.load(params, { replay: false })))
    .onRequest("session/list", ({ params }) => withSessions(({ client, agent }) => listSessions(client, agent, params)))
    .onRequest("session/prompt", ({ params }) => withSessions((sessions) => sessions.prompt(params)))
    .onRequest("session/close", ({ params }) => withSessions((sessions) => sessions.close(params.sessionId)))
    .onRequest("session/delete", ({ params }) => withSessions((sessions) => sessions.remove(params.sessionId)))
    .onNotification("session/cancel", ({ params }) => withSessions((sessions) => sessions.cancel(params.sessionId)))
    .connect(ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin) as ReadableStream));

  await unless(cli.signal, connection.closed).finally(async () => {
    connection.close();
    await (await opening?.catch(() => undefined))?.end();
  });
}
