import type { Environment } from "../core/config.ts";
import type { Secrets } from "../core/secrets.ts";

const PROVIDERS =
  "ANTHROPIC|CLAUDE|OPENAI|GEMINI|GOOGLE|OLLAMA|OPENROUTER|GROQ|MISTRAL|DEEPSEEK|XAI|TOGETHER|FIREWORKS|COHERE|" +
  "PERPLEXITY|CEREBRAS|BEDROCK|AI_GATEWAY|ATN";
export const PROVIDER_KEY = new RegExp(`(^|_)(${PROVIDERS})_(.*_)?(KEY|TOKEN|SECRET|HEADERS)(_|$)`, "i");

const CREDENTIAL =
  /TOKEN(?!IZER)|SECRET|PASSW|PASSPHRASE|CREDENTIAL|APIKEY|ASKPASS|COOKIE|WEBHOOK|(^|_)(KEYS?|PASS|PAT|AUTH|JWT|DSN|SESSION)(_|$)|_PWD$/i;
/** Git's settings come as numbered variables, and it refuses to run when one of the set is missing. */
const GIT_SETTINGS = /^GIT_CONFIG_(COUNT|KEY_\d+|VALUE_\d+|PARAMETERS)$/;
const URL_WITH_PASSWORD = /:\/\/[^/\s@]*:[^/\s@]+@/;

/** Git runs an editor as a shell command. This one accepts the text, which is what `rebase --continue` needs. */
const noEditor = (advice: string) => `echo '[No editor can open here, so the text stays as it is. ${advice}]' >&2; :`;

/** Nobody is there to close an editor or a pager, or to type a password. */
export const UNATTENDED: Environment = {
  GIT_EDITOR: noEditor("Give a new message with -m."),
  GIT_SEQUENCE_EDITOR: noEditor("To change the plan, set GIT_SEQUENCE_EDITOR to a command such as sed -i."),
  EDITOR: "false",
  VISUAL: "false",
  PAGER: "cat",
  GIT_PAGER: "cat",
  MANPAGER: "cat",
  GIT_TERMINAL_PROMPT: "0",
  GCM_INTERACTIVE: "never",
  DEBIAN_FRONTEND: "noninteractive",
};

/** For agents only: these programs usually open a window, but the owner's scripts may get their passwords from one. */
export const NO_ASKPASS: Environment = { GIT_ASKPASS: "", SSH_ASKPASS_REQUIRE: "never" };

/** The environment without the keys of providers, the variables named, and any value that holds a known secret. */
export function withoutKeys(env: Environment, hidden: string[], secrets: Secrets): Environment {
  return omit(env, (name, value) => PROVIDER_KEY.test(name) || hidden.includes(name) || secrets.within(value));
}

/** The environment without anything that looks like a credential. */
export function withoutCredentials(env: Environment): Environment {
  return omit(env, (name, value) => CREDENTIAL.test(name) || GIT_SETTINGS.test(name) || URL_WITH_PASSWORD.test(value));
}

function omit(env: Environment, unwanted: (name: string, value: string) => boolean): Environment {
  return Object.fromEntries(
    Object.entries(env).filter(([name, value]) => value !== undefined && !unwanted(name, value)),
  );
}
