import * as fc from "fast-check";
import { NO_OLLAMA } from "./no-ollama.ts";

// No test may see a real key, or a real home.
for (const name of Object.keys(process.env)) {
  if (/^(ANTHROPIC|CLAUDE|OPENAI|GEMINI|GOOGLE|OLLAMA|OTEL|ATN)_/.test(name)) delete process.env[name];
}
Object.assign(process.env, NO_OLLAMA);

fc.configureGlobal({ seed: 1 });
