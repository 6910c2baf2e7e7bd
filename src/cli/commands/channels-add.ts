/** Walks through a channel's set-up: its credentials, a check of them, its entry in the config, and pairing. */
import { createInterface } from "node:readline";
import { Writable } from "node:stream";
import { type ChannelEntry, ChannelName } from "../../core/config.ts";
import { AtnError } from "../../core/errors.ts";
import { createSecrets } from "../../core/secrets.ts";
import { parseConfig, readConfig } from "../../definitions/config.ts";
import { addChannel } from "../../definitions/config-channels.ts";
import type { Session } from "../../host/session.ts";
import { sleep, systemClock } from "../../system/clock.ts";
import { GUIDES, type Setting } from "../channel-guides.ts";
import { type ChannelView, tryChannel } from "../channels.ts";
import type { Cli } from "../cli.ts";
import { unless } from "../signals.ts";
import { bold, dim, yellow } from "../terminal/text.ts";

const LOOK_MS = 250;
/** How long "Paired" may take to reach the phone. */
const GREETING_MS = 5000;

interface Options {
  agent?: string;
  apiUrl?: string;
}

export default async function add(cli: Cli, type: string, given: string | undefined, options: Options): Promise<void> {
  const { home, env, out } = cli;
  const guide = Object.hasOwn(GUIDES, type) ? GUIDES[type as ChannelEntry["type"]] : undefined;
  if (!guide) throw new AtnError("invalid", `There is no type "${type}". These exist: telegram, slack, ntfy.`);
  const name = given ?? type;
  if (!ChannelName.safeParse(name).success)
    throw new AtnError("invalid", `"${name}" cannot be a channel's name. Use letters, digits, - and _.`);
  if (Object.hasOwn((await readConfig(home, env)).config.channels, name)) {
    const advice = `\`atn channels pair ${name}\` pairs it, and \`atn channels add ${type} NAME\` adds another`;
    throw new AtnError("refused", `There is already a channel "${name}". ${advice}.`);
  }
  if (type === "ntfy" && (options.agent || options.apiUrl))
    throw new AtnError(
      "invalid",
      "ntfy takes no --agent or --api-url: it has no chat, and its address is the topic's.",
    );
  if (options.agent) {
    const session = await cli.open();
    await session.call("get_agent", { agent_id: options.agent }).finally(session.close);
  }

  const written = { type, ...(await askFor(cli, guide)), agent: options.agent, api_url: options.apiUrl };
  const { config, secrets } = parseConfig({ channels: { [name]: JSON.parse(JSON.stringify(written)) } }, env);
  out.hide(createSecrets(secrets));
  const { identity, link, warning } = await unless(cli.signal, tryChannel(config.channels[name] as ChannelEntry, env));
  addChannel(home, name, written);
  out.say(`Added the channel ${name} to the config. It is ${identity}.`, warning && yellow(warning));
  if (type === "ntfy")
    return out.print({ name, owner: null }, [
      "Subscribe to the topic in the ntfy app. Your inbox goes there while `atn serve` runs.",
    ]);

  const { session, isOwn } = await openDaemon(cli);
  const owner = await pair(cli, session, name, link);
  out.print({ name, owner }, [
    `Paired with the user ${owner}.${isOwn ? " Run `atn serve`, and write to the bot." : ""}`,
  ]);
}

/** A variable that is set is named in the config, so that the file holds no secret. */
async function askFor({ env, out, signal, fail }: Cli, { steps, settings }: { steps: string[]; settings: Setting[] }) {
  const { stdin, stderr } = process;
  const mustAsk = settings.some(({ variable, isOptional }) => !env[variable] && !isOptional);
  if (mustAsk) out.say(...steps, "");
  let isHidden = false;
  const output = new Writable({ write: (chunk, _, done) => (isHidden ? done() : stderr.write(chunk, () => done())) });
  const editor = mustAsk ? createInterface({ input: stdin, output, terminal: stdin.isTTY }) : undefined;
  editor?.on("SIGINT", () => fail(new AtnError("refused", "Nothing was added.")));
  const lines = editor?.[Symbol.asyncIterator]();
  const answers: Record<string, string> = {};
  try {
    for (const { key, variable, label, isOptional } of settings) {
      if (env[variable]) {
        out.say(dim(`${label}: taken from ${variable}, which \`atn serve\` needs too.`));
        answers[key] = `\${${variable}}`;
      } else if (lines) {
        isHidden = key !== "url";
        out.say(bold(`${label}${isHidden ? " (it is not shown)" : ""}:`));
        const typed = String((await unless(signal, lines.next())).value ?? "").trim();
        if (typed) answers[key] = typed;
        else if (!isOptional)
          throw new AtnError("invalid", `Nothing was given. Type it, pipe it in, or set ${variable}.`);
      }
    }
  } finally {
    editor?.close();
  }
  return answers;
}

/** Only a daemon listens on a channel. Where none runs, this command is one until it ends. */
async function openDaemon(cli: Cli): Promise<{ session: Session; isOwn: boolean }> {
  const session = await cli.open();
  if (session.address?.daemon) {
    await session.call("reload", {});
    return { session, isOwn: false };
  }
  await session.close();
  return { session: await cli.open({ mode: "daemon", address: { port: 0 } }), isOwn: true };
}

async function pair({ out, signal }: Cli, session: Session, name: string, link: string | undefined): Promise<string> {
  const later = `\`atn channels pair ${name}\` gives a code at any time.`;
  async function until(time: number, test: (channel: ChannelView) => unknown): Promise<ChannelView | undefined> {
    for (; Date.now() < time; await sleep(systemClock, LOOK_MS, signal)) {
      const channel = (await session.call("list_channels", {})).find((each) => each.name === name);
      if (channel && test(channel)) return channel;
    }
    return undefined;
  }

  const first = await until(Date.now() + 60_000, ({ status }) => status === "connected" || status === "failing");
  if (first?.status !== "connected")
    throw new AtnError(
      "unavailable",
      `The daemon cannot use ${name}. ${first?.problem ?? "It does not connect."} ${later}`,
    );
  const { code, expires_at } = await session.call("pair_channel", { name });
  out.say("", link ? `On your phone, open ${link}?start=${code} and press Start.` : undefined);
  out.say([link ? "Or send" : "Send", " the bot this in a private chat: ", bold(code)], dim(`Waiting. ${later}`));
  const paired = await until(Date.parse(expires_at), ({ owners }) => owners?.some((id) => !first.owners?.includes(id)));
  const owner = paired?.owners?.find((id) => !first.owners?.includes(id));
  if (!owner) throw new AtnError("refused", `Nobody sent the code within ten minutes. ${later}`);
  await until(Date.now() + GREETING_MS, ({ unsent }) => !unsent);
  return owner;
}
