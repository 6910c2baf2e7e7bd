import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ATN, launch } from "./launch.js";

/** Starts `atn serve` in a furnished place, and resolves when it is ready. */
export async function serve(place, { flags = [], caps } = {}) {
  const child = launch([...flags, ATN, "serve", "--port", "0", "--json"], place, { caps });
  const ready_ms = await child.printed();
  const { url, token } = JSON.parse(readFileSync(join(place.store, "daemon.json"), "utf8"));

  async function api(path, body, method = body ? "POST" : "GET") {
    const sent = { method, body: JSON.stringify(body) };
    const asked = fetch(new URL(`/api${path}`, url), { ...sent, headers: { authorization: `Bearer ${token}` } });
    const response = await child.whileAlive(asked);
    if (!response.ok) throw new Error(`${path} answered ${response.status}: ${await response.text()}`);
    return response.json();
  }

  /** Runs an agent, and resolves to its answer. */
  async function run(id = "boss") {
    const { execution_id } = await api(`/agents/${id}/runs`, { message: "Begin.", cwd: place.workspace });
    return resultOf(execution_id);
  }

  async function resultOf(execution_id) {
    for (;;) {
      const { status, output, error } = await api(`/executions/${execution_id}/result`, {});
      if (status === "completed") return output.text;
      if (error) throw new Error(error);
    }
  }

  return { ...child, ready_ms, url, token, api, run, resultOf };
}
