import { AtnError } from "../core/errors.ts";
import { createSecrets } from "../core/secrets.ts";
import { readConfig } from "../definitions/config.ts";
import type { Cli } from "./cli.ts";
import { dim } from "./terminal/text.ts";

/** The config's connectors. Its secrets are masked from here on. */
export async function readConnectors({ home, env, out }: Cli) {
  const { config, secrets } = await readConfig(home, env);
  out.hide(createSecrets(secrets));
  return config.connectors;
}

/** A host sets its connectors up once, when it starts. */
export async function mentionRestart({ open, out }: Cli): Promise<void> {
  const session = await open({ seed: false }).catch((error) => {
    if (!(error instanceof AtnError)) throw error;
  });
  if (session?.address?.daemon) out.say(dim("Restart `atn serve` for this to take effect."));
}
