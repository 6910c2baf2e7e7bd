/** An editor's MCP servers, which are connectors for one session. They are its user's own, and so are trusted unasked. */
import { existsSync } from "node:fs";
import { rm, rmdir } from "node:fs/promises";
import { join } from "node:path";
import type { McpServer } from "@agentclientprotocol/sdk";
import { writeDurably } from "../../definitions/disk.ts";
import { editorsFolder, MCP_FILE } from "../../project/trust.ts";
import type { Client } from "../../runtime/client.ts";

export interface Servers {
  /** Replaces those of the session. Returns a line for each that cannot be used. */
  set(sessionId: string, servers: McpServer[], cwd: string): Promise<string[]>;
  /** Ends them, and deletes their settings, which may hold secrets. */
  remove(sessionId: string): Promise<void>;
  removeAll(): Promise<void>;
}

export function createServers(client: Client, home: string): Servers {
  const sessions = new Set<string>();

  async function remove(sessionId: string): Promise<void> {
    const folder = editorsFolder(home, sessionId);
    sessions.delete(sessionId);
    if (!existsSync(folder)) return;
    try {
      await client.call("distrust_project", { cwd: folder });
    } finally {
      await rm(folder, { recursive: true, force: true });
      // It fails while another session has servers.
      await rmdir(editorsFolder(home)).catch(() => {});
    }
  }

  async function set(sessionId: string, servers: McpServer[], cwd: string): Promise<string[]> {
    if (!servers.length) return remove(sessionId).then(() => []);
    const folder = editorsFolder(home, sessionId);
    const mcpServers = Object.fromEntries(servers.map((server) => [server.name, entryOf(server, cwd)]));
    sessions.add(sessionId);
    await writeDurably(join(folder, MCP_FILE), JSON.stringify({ mcpServers }));
    const [view] = await client.call("get_trust", { cwd: folder });
    if (!view?.digest) return remove(sessionId).then(() => [`The editor's MCP servers are left out: ${view?.problem}`]);
    await client.call("trust_project", { folder, digest: view.digest });
    return view.left_out.map(({ id, reason }) => `The editor's MCP server ${id} is left out: ${reason}`);
  }

  return { set, remove, removeAll: async () => void (await Promise.allSettled([...sessions].map(remove))) };
}

function entryOf(server: McpServer, cwd: string): object {
  const byName = (pairs: { name: string; value: string }[]) =>
    Object.fromEntries(pairs.map(({ name, value }) => [name, value]));
  if ("command" in server) return { command: server.command, args: server.args, env: byName(server.env), cwd };
  return "url" in server ? { type: server.type, url: server.url, headers: byName(server.headers) } : {};
}
