/** Which of a config's values must never be stored, printed or sent to a model. */

import type { Config, ConnectorEntry, Environment } from "../core/config.ts";
import { credentialsIn, SECRET_NAME } from "../core/credentials.ts";
import { expandVariables, unsetVariable, variablesIn } from "../core/variables.ts";
import { textsIn } from "./tidy.ts";

/** Headers whose values, such as `application/json`, turn up in ordinary text. */
const PLAIN_HEADER = /^(accept(-.*)?|content-type|user-agent|(http-)?referer|origin|x-title|.*-(version|beta))$/i;

export function connectorSecrets(entry: ConnectorEntry, written: ConnectorEntry, env: Environment): string[] {
  return secretsIn({ providers: {}, connectors: { entry }, channels: {} }, written, env);
}

/** `written` is the config's data before its variables were expanded. */
export function secretsIn(
  config: Pick<Config, "providers" | "connectors" | "channels" | "database">,
  written: unknown,
  env: Environment,
): string[] {
  const providers = Object.values(config.providers);
  const connectors = Object.values(config.connectors);
  const headers = [...providers, ...connectors].flatMap((entry) => Object.entries(entry.headers ?? {}));
  const settings = connectors.flatMap((entry) => Object.entries(entry.env ?? {}));
  const args = connectors.flatMap((entry) => entry.args ?? []);
  const urls = [config.database, ...providers.map(({ base_url }) => base_url), ...connectors.map(({ url }) => url)];
  const whole = [
    ...providers.map(({ api_key }) => api_key),
    ...Object.values(config.channels).flatMap((each) =>
      each.type === "slack" ? [each.app_token, each.bot_token] : [each.token],
    ),
    ...headers.flatMap(([name, value]) => (PLAIN_HEADER.test(name) ? [] : [value, /^\w+ +(\S+)$/.exec(value)?.[1]])),
    ...settings.flatMap(([name, value]) => (SECRET_NAME.test(name) ? [value] : [])),
    ...[...urls, ...args, ...settings.map(([, value]) => value)].flatMap(credentialsIn),
  ];
  const parts = textsIn(written).flatMap((text) => {
    const isSecret = whole.includes(expandVariables(text, env));
    return variablesIn(text).flatMap((name) => (isSecret || SECRET_NAME.test(name) ? [env[name]] : []));
  });
  const secrets = [...whole, ...parts].filter((secret) => typeof secret === "string");
  return [...new Set(secrets)].filter((secret) => secret && !unsetVariable(secret));
}
