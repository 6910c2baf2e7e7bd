/** Starts the real `llama-server` and `ollama` on loopback, with models that are made on the spot. */
import { spawn } from "node:child_process";
import { hash } from "node:crypto";
import { once } from "node:events";
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { vi } from "vitest";
import { END, gguf } from "../support/gguf.ts";

const CALL = '\n{"name": "list_directory", "arguments": {"path": "."}}\n';
/** The templates end the prompt with this once a tool has answered. */
const ANSWERED = "<|answered|>";

/** Lists a directory, and then says "Done." */
export const CALLER = {
  "": "<tool_call>",
  "<tool_call>": CALL,
  [CALL]: "</tool_call>",
  "</tool_call>": END,
  [ANSWERED]: "Done.",
  "Done.": END,
};
export const GREETER = { "": "Hi!", "Hi!": END };
export const THINKER = { "": "<think>", "<think>": "Hm?", "Hm?": "</think>", "</think>": "Hi!", "Hi!": END };
export const ENDLESS = { "": "tick!", "tick!": "tock!", "tock!": "tick!" };

// Tools are listed by name alone, which keeps prompts short. A server builds its grammar from the request.
const JINJA = `
{%- for tool in tools or [] %}{{ tool.function.name }} {% endfor %}
{%- for message in messages %}<|im_start|>{{ message.role }}
{{ message.content or "" }}
{%- for call in message.tool_calls or [] %}<tool_call>
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
</tool_call>{% endfor %}<|im_end|>
{% endfor %}
{%- if add_generation_prompt %}<|im_start|>assistant
{% if messages[-1].role == "tool" %}${ANSWERED}{% endif %}{% endif %}`;

export const GO_TEMPLATES = {
  plain: "{{ range .Messages }}{{ .Role }}: {{ .Content }}\n{{ end }}",
  thinking: `{{ range .Messages }}{{ if .Thinking }}<think>{{ .Thinking }}</think>{{ end }}{{ .Content }}
{{ end }}{{ if not .Think }}</think>{{ end }}`,
  tools: `{{ range .Tools }}{{ .Function.Name }} {{ end }}{{ $last := "" }}
{{ range .Messages }}{{ $last = .Role }}{{ .Role }}: {{ .Content }}{{ if .ToolCalls }}{{ range .ToolCalls }}<tool_call>
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
</tool_call>{{ end }}{{ end }}
{{ end }}{{ if eq $last "tool" }}${ANSWERED}{{ end }}`,
};

async function freePort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

async function start(program: string, health: string, plan: (port: number, folder: string) => any) {
  const folder = mkdtempSync(join(tmpdir(), "atn-test-"));
  const port = await freePort();
  const { args, env } = plan(port, folder);
  const file = openSync(join(folder, "log"), "a");
  const child = spawn(program, args, {
    env: { PATH: process.env.PATH, HOME: folder, ...env },
    stdio: ["ignore", file, file],
  });
  closeSync(file);
  const exited = once(child, "exit");
  const origin = `http://127.0.0.1:${port}`;
  const log = () => readFileSync(join(folder, "log"), "utf8");

  async function send(path: string, body?: object) {
    const response = await fetch(origin + path, body && { method: "POST", body: JSON.stringify(body) });
    if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
    return response.json() as any;
  }

  async function stop() {
    child.kill();
    await exited;
    rmSync(folder, { recursive: true, force: true });
  }

  await vi.waitFor(() => child.exitCode !== null || send(health), { timeout: 60_000 }).catch(() => child.kill());
  if (child.killed || child.exitCode !== null) throw new Error(`${program} did not start:\n${log()}`);
  return { origin, log, send, stop };
}

export function startLlamaServer(window: number) {
  return start("llama-server", "/health", (port, folder) => {
    const model = join(folder, "model.gguf");
    writeFileSync(model, gguf({ next: CALLER, window, template: JINJA }));
    const sizes = ["--ctx-size", window, "--parallel", 1, "--threads", 1];
    return { args: ["--model", model, "--jinja", "--host", "127.0.0.1", "--port", port, ...sizes].map(String) };
  });
}

export async function startOllama() {
  const server = await start("ollama", "/api/version", (port) => ({
    args: ["serve"],
    env: { OLLAMA_HOST: `127.0.0.1:${port}`, OLLAMA_NO_CLOUD: "1", OLLAMA_CONTEXT_LENGTH: "512" },
  }));

  async function create(model: string, next: Record<string, string>, template: string, window = 65_536, more = {}) {
    const body = gguf({ next, window });
    const digest = `sha256:${hash("sha256", body)}`;
    await fetch(`${server.origin}/api/blobs/${digest}`, { method: "POST", body });
    const parameters = { num_thread: 1, ...more };
    await server.send("/api/create", { model, files: { "model.gguf": digest }, template, parameters, stream: false });
  }

  /** The window that the server has in fact loaded a model with. */
  async function windowOf(model: string) {
    const { models } = await server.send("/api/ps");
    return models.find(({ name }) => name === `${model}:latest`)?.context_length;
  }

  return { ...server, create, windowOf };
}
