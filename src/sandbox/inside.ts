/** The settings that let ordinary tools work where the user's home folder is read-only and the network is a proxy. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../core/config.ts";
import { isJoined } from "./loopback.ts";

const CACHES = {
  XDG_CACHE_HOME: "cache",
  npm_config_cache: "npm",
  YARN_CACHE_FOLDER: "yarn",
  BUN_INSTALL_CACHE_DIR: "bun",
  PIP_CACHE_DIR: "pip",
  UV_CACHE_DIR: "uv",
  GOCACHE: "go-build",
};
/** Builds read these in place. The user's own serve, read-only, until the agent can download. */
const DOWNLOADS = { CARGO_HOME: "cargo", GOMODCACHE: "go-mod", GRADLE_USER_HOME: "gradle" };

/** Signing keys are hidden, and work that git leaves running in the background would be cut off. */
const GIT_OFF = ["commit.gpgsign", "tag.gpgsign", "maintenance.auto", "core.fsmonitor"];
const LOOPBACK = ["localhost", "127.0.0.1", "::1"];

interface Inside {
  scratch: string;
  /** A file that holds `gitDefaults`. */
  gitConfig: string;
  network: string[];
}

export function insideSandbox(env: Environment, { scratch, gitConfig, network }: Inside): Environment {
  const inScratch = (names: object) => Object.entries(names).map(([name, to]) => [name, join(scratch, ".cache", to)]);
  // The sandbox has a loopback of its own, for test servers. A name that is not joined to it means the host's instead.
  const listed = network
    .filter((entry) => !isJoined(entry))
    .map((entry) => entry.toLowerCase().replace(/:\d+$|[[\]]/g, ""));
  const direct = LOOPBACK.filter((name) => !listed.includes(name)).join(",");
  return Object.fromEntries([
    ...Object.entries(env).filter(([name]) => !/_proxy$|^GIT_SSH_COMMAND$|^npm_config_(cache|noproxy)$/i.test(name)),
    ...inScratch(CACHES),
    ...inScratch(DOWNLOADS).filter(([, folder = ""]) => network.length > 0 || existsSync(folder)),
    ...GIT_OFF.flatMap((key, index) => [
      [`GIT_CONFIG_KEY_${index}`, key],
      [`GIT_CONFIG_VALUE_${index}`, "false"],
    ]),
    ...Object.entries({
      TMPDIR: scratch,
      NO_PROXY: direct,
      no_proxy: direct,
      NODE_USE_ENV_PROXY: "1",
      npm_config_update_notifier: "false",
      GIT_CONFIG_COUNT: String(GIT_OFF.length),
      GIT_CONFIG_SYSTEM: gitConfig,
    }),
  ]);
}

/**
 * An agent cannot write git's config. So where the user has set no name it commits under its own, and a plain
 * `git push` needs no tracking.
 */
export function gitDefaults(agentId: string): string {
  const user = `[user]\nname = ${JSON.stringify(agentId)}\nemail = agent@atn.invalid\n`;
  return `${user}[push]\ndefault = current\n[include]\npath = /etc/gitconfig\n`;
}
