/** The connectors of projects' `.mcp.json` files, and the owner's trust in them. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { AtnError, messageOf } from "../core/errors.ts";
import type { Secrets } from "../core/secrets.ts";
import { projectOf } from "../project/project.ts";
import { deleteTrust, MCP_FILE, saveTrust, trustOf } from "../project/trust.ts";
import type { Clock } from "../system/clock.ts";
import { type Connector, createConnector } from "./connector.ts";
import type { Connectors } from "./connectors.ts";
import type { Machine, McpFile, ProjectServer } from "./mcp-file.ts";

/** A `.mcp.json` as the owner is shown it. No variable is filled in. */
export interface TrustView {
  folder: string;
  /** `changed`: other content was trusted. `broken`: `problem` says why it cannot be used. */
  status: "trusted" | "untrusted" | "changed" | "broken";
  digest?: string;
  servers: (ProjectServer["written"] & Pick<ProjectServer, "id" | "variables"> & { files: string[] })[];
  left_out: McpFile["left_out"];
  problem?: string;
}

export interface Projects {
  /** The files that work in a folder would use, the repository's top first. */
  review(cwd: string): Promise<TrustView[]>;
  /** Refuses unless the folder's file still has the digest that was shown. */
  trust(folder: string, digest: string): Promise<string[]>;
  /** Returns the folders that were trusted. */
  distrust(cwd: string): Promise<string[]>;
  /** The config's connectors, with those that `folders` maps from an id to its file's folder. */
  beside(configured: Connectors, folders: Map<string, string>): Connectors;
  close(): Promise<void>;
}

interface Running {
  digest: string;
  connectors: Map<string, Connector>;
}

export function createProjects(machine: Machine, secrets: Secrets, clock: Clock): Projects {
  const { home, env } = machine;
  const running = new Map<string, Running>();
  const closing = new Set<Promise<unknown>>();
  let isClosed = false;
  const read = async (folder: string) => (await import("./mcp-file.ts")).readMcpFile(folder, machine);
  const foldersOf = (cwd: string) => projectOf({ root: cwd }, machine).folders;

  function stop(folder: string, because?: string): void {
    const connectors = [...(running.get(folder)?.connectors.values() ?? [])];
    running.delete(folder);
    const closed = Promise.all(connectors.map((connector) => connector.close(because)));
    closing.add(closed);
    void closed.finally(() => closing.delete(closed));
  }

  /** The file, if it and all that it names are as the owner accepted them. */
  async function verified(folder: string): Promise<McpFile> {
    const file = await read(folder);
    if (file.digest === trustOf(home, folder)?.digest) return file;
    const changed = `${join(folder, MCP_FILE)}, or a file that it names, has changed since the owner trusted it.`;
    throw new AtnError("refused", `${changed} The owner can run \`atn trust\` there.`);
  }

  /** Checked for each execution, and again for each start, since an agent can edit the files and then crash the server. */
  async function connectorOf(folder: string, id: string, ids: string[]): Promise<Connector> {
    const { digest, servers } = await verified(folder);
    if (isClosed) throw new AtnError("unavailable", "ATN is stopping.");
    if (running.get(folder)?.digest !== digest) stop(folder, "the owner has accepted a newer version of it");
    const current = running.get(folder) ?? { digest, connectors: new Map<string, Connector>() };
    running.set(folder, current);
    const server = servers.find((each) => each.id === id);
    if (!server) throw new AtnError("refused", `It is left out. \`atn trust\` in ${folder} says why.`);
    for (const secret of server.secrets) secrets.add(secret);
    async function beforeStart(): Promise<void> {
      if ((await verified(folder)).digest !== digest) throw new AtnError("refused", `Connector "${id}" has changed.`);
    }
    const setup = { id, entry: server.entry, home, secrets, env, clock, beforeStart };
    const connector = current.connectors.get(id) ?? createConnector(setup, ids);
    current.connectors.set(id, connector);
    return connector;
  }

  async function viewOf(folder: string): Promise<TrustView> {
    try {
      const { digest, servers, left_out } = await read(folder);
      const trust = trustOf(home, folder);
      const isTrusted = trust?.digest === digest && servers.every(({ id }) => trust.ids.includes(id));
      const shown = servers.map(({ id, written, variables, files }) => {
        return { id, ...written, variables, files: files.map(({ path }) => path) };
      });
      const status = isTrusted ? "trusted" : trust ? "changed" : "untrusted";
      return { folder, status, digest, servers: shown, left_out };
    } catch (error) {
      return { folder, status: "broken", servers: [], left_out: [], problem: messageOf(error) };
    }
  }

  return {
    review(cwd) {
      const holding = foldersOf(cwd).filter((folder) => existsSync(join(folder, MCP_FILE)));
      return Promise.all(holding.map(viewOf));
    },
    async trust(written, digest) {
      const { root: folder } = projectOf({ root: written }, machine);
      const file = await read(folder);
      if (file.digest !== digest) {
        const changed = `${join(folder, MCP_FILE)}, or a file that it names, has changed since it was shown.`;
        throw new AtnError("refused", `${changed} Nothing was trusted. Look at it again.`);
      }
      const ids = file.servers.map(({ id }) => id);
      await saveTrust(home, { folder, digest, ids });
      return ids;
    },
    async distrust(cwd) {
      const trusted = foldersOf(cwd).filter((folder) => trustOf(home, folder));
      for (const folder of trusted) {
        deleteTrust(home, folder);
        stop(folder, "the owner no longer trusts it");
      }
      await Promise.all(closing);
      return trusted;
    },
    beside(configured, folders) {
      if (!folders.size) return configured;
      const ids = [...configured.ids, ...[...folders.keys()].sort()];
      return {
        ...configured,
        ids,
        async tools(id, signal) {
          const folder = folders.get(id);
          return folder ? (await connectorOf(folder, id, ids)).tools(signal) : configured.tools(id, signal);
        },
        instructions(id) {
          const folder = folders.get(id);
          return folder ? running.get(folder)?.connectors.get(id)?.instructions() : configured.instructions(id);
        },
      };
    },
    async close() {
      isClosed = true;
      for (const folder of [...running.keys()]) stop(folder);
      await Promise.all(closing);
    },
  };
}
