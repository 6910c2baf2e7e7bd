/** A session that holds the home's lock: a host, or a command on the store. */
import { messageOf } from "../core/errors.ts";
import { readConfig } from "../definitions/config.ts";
import { watchConfig } from "../definitions/config-watch.ts";
import { formatProblem } from "../definitions/problem.ts";
import { openRuntime, type Runtime, type RuntimeOptions } from "../runtime/runtime.ts";
import { DEFAULT_PORT, type Listener, listen } from "../server/listen.ts";
import { newKey, readToken, writeDaemonFile } from "./daemon-file.ts";
import { createGate } from "./gate.ts";
import type { Release } from "./lock.ts";
import { whileServed } from "./served.ts";
import type { Session, SessionOptions } from "./types.ts";

/** The session releases the lock when it closes, and so does a failure to open it. */
export async function becomeHost(
  options: SessionOptions,
  settings: RuntimeOptions["settings"],
  release: Release,
): Promise<Session> {
  const { home, env, mode, onNotice, onFault = () => {} } = options;
  const daemon = mode === "daemon";
  const keys = { token: readToken(home) ?? newKey(), pass: newKey(), proof: newKey() };
  const secrets = [...settings.secrets, ...Object.values(keys)];
  let runtime: Runtime | undefined;
  let listener: Listener | undefined;
  let unwatch: (() => void) | undefined;
  let closed: Promise<void> | undefined;

  async function shutDown(): Promise<void> {
    unwatch?.();
    await Promise.all([runtime?.close(), listener?.close()]).finally(release);
  }

  function close(): Promise<void> {
    closed ??= shutDown();
    return closed;
  }

  async function host(runtime: Runtime, session: Session): Promise<void> {
    if (!options.runtime) await runtime.checkUnfinished();
    const gate = createGate(runtime);
    const { host = "127.0.0.1", port = daemon ? DEFAULT_PORT : 0 } = options.address ?? {};
    const publicUrl = runtime.config.public_url;
    // One failed request is no reason for a command to give up the work that it hosts.
    const tell = ({ message }: Error) => onNotice?.(runtime.secrets.mask(message));
    const serve = () =>
      listen({ ...gate, ...keys, checkHealth: runtime.checkHealth, host, port, publicUrl, onFault: tell });

    // A daemon whose port is taken must have started nothing. Any other host has someone waiting for its work.
    if (daemon) listener = await serve();
    const engine = await runtime.host({ daemon, canAsk: () => daemon || Boolean(options.canAsk), onFault });
    listener ??= await serve();
    unwatch = await followFiles(session, options);

    const { resumed } = engine;
    const address = { url: listener.url, token: keys.token, pid: process.pid, daemon };
    writeDaemonFile(home, { ...address, ...keys });
    Object.assign(session, { kind: "host", address, resumed });
    session.idle = daemon ? engine.idle : () => gate.shutWhen(engine.idle);
    const work = `${resumed} execution${resumed === 1 ? "" : "s"}`;
    if (resumed && !runtime.config.database) onNotice?.(`Resuming ${work}.`);
    else if (resumed && !daemon)
      onNotice?.(`Resuming ${work}. Work that was on a dead node restarts in about 15 seconds.`);
    if (!listener.isLocal) onNotice?.(`Other machines can reach ${host}, over plain HTTP. Put TLS in front of it.`);
  }

  try {
    runtime = await openRuntime({
      readSettings: options.runtime?.settings ? undefined : () => readConfig(home, env),
      ...options.runtime,
      home,
      env,
      onWarning: onNotice,
      settings: { ...settings, secrets },
    });
    const { call, events, config, problems } = runtime;
    const session: Session = {
      ...{ call, events, close, config, problems },
      kind: "store",
      secrets: runtime.secrets,
      resumed: 0,
      idle: async () => {},
    };
    await options.prepare?.(session);
    // A cluster's daemons do a command's work. Were the command to host, it would be handed everybody's.
    const isServed = mode === "work" && !options.runtime && (await call("list_nodes", {})).nodes?.length;
    if (isServed) {
      release();
      return whileServed(session, onNotice);
    }
    if (mode !== "store") await host(runtime, session);
    return session;
  } catch (error) {
    await close();
    throw error;
  }
}

/** Reloads when the config changes, or for a daemon an agent file, and tells of each new problem once. */
async function followFiles(session: Session, { home, mode, onNotice }: SessionOptions): Promise<() => void> {
  let isStopped = false;

  async function reload(): Promise<void> {
    const { problems } = await session.call("reload", {});
    const known = new Set(session.problems.map(formatProblem));
    session.problems = problems;
    for (const line of problems.map(formatProblem)) if (!known.has(line)) onNotice?.(line);
  }

  function complain(error: unknown): void {
    if (!isStopped) onNotice?.(`An edit to the config or an agent file may have been missed: ${messageOf(error)}`);
  }

  const onChange = () => void reload().catch(complain);
  const stops = [watchConfig(home, onChange)];
  if (mode === "daemon") {
    const { watchAgentFiles } = await import("../definitions/watch.ts");
    stops.push(watchAgentFiles(home, onChange, complain));
  }
  return () => {
    isStopped = true;
    for (const stop of stops) stop();
  };
}
