/** A command's or a program's way into a home, whoever hosts it. */
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { STORE_FILE, storePath } from "../core/places.ts";
import { readConfig } from "../definitions/config.ts";
import { ensureHome, requireWholeHome } from "../definitions/home.ts";
import { formatProblem } from "../definitions/problem.ts";
import { hasAgentFiles, writeOrchestrator } from "../definitions/write.ts";
import type { RuntimeOptions } from "../runtime/runtime.ts";
import { attach } from "./attach.ts";
import { enter } from "./enter.ts";
import { HostGone } from "./remote.ts";
import type { Session, SessionOptions } from "./types.ts";

export { HostGone, type Session, type SessionOptions };

type Settings = RuntimeOptions["settings"];

export async function openSession(options: SessionOptions): Promise<Session> {
  ensureHome(options.home);
  requireWholeHome(options.home);
  const settings = options.runtime?.settings ?? (await readSettings(options));
  const session = await connect(options, settings);
  return options.mode === "store" && session.kind === "attached"
    ? outlivingHosts(session, () => connect(options, settings))
    : session;
}

async function readSettings({ home, env, onNotice }: SessionOptions): Promise<Settings> {
  const settings = await readConfig(home, env);
  for (const warning of settings.warnings) onNotice?.(formatProblem(warning));
  // The home looks empty now, and once the database has run anything, it is too late to import.
  if (settings.config.database && existsSync(storePath(home)))
    onNotice?.(
      `The home's ${STORE_FILE} is not used while \`database\` is set. Run \`atn cluster import\`, or move it away.`,
    );
  return settings;
}

async function connect(options: SessionOptions, settings: Settings): Promise<Session> {
  for (;;) {
    const entry = await enter(options);
    const isBare = options.seed && !hasAgentFiles(options.home);
    const prepare = async (session: Session) => {
      if (isBare) await seed(options.home, session);
      await options.prepare?.(session);
    };
    let session: Session | undefined;
    try {
      if ("release" in entry) {
        // A command that attaches has no use for the engine, which takes a while to load.
        const { becomeHost } = await import("./become-host.ts");
        return await becomeHost({ ...options, prepare }, settings, entry.release);
      }
      session = await attach(entry.host, settings);
      await prepare(session);
      return session;
    } catch (error) {
      await session?.close();
      if (!(error instanceof HostGone)) throw error;
    }
  }
}

async function seed(home: string, session: Session): Promise<void> {
  // An agent that has since been removed still left events, and the count of those never falls.
  if ((await session.call("get_open_work", {})).last_event_id === 0) await writeOrchestrator(home);
  // Another command may have written it since this one read the files.
  session.problems = (await session.call("reload", {})).problems;
}

/** A call whose host ends is made again on whatever comes next, under a key so that it takes effect once. */
function outlivingHosts(first: Session, reconnect: () => Promise<Session>): Session {
  let current = Promise.resolve(first);
  let latest = first;

  async function replace(lost: Session): Promise<Session> {
    await lost.close();
    latest = await reconnect();
    Object.assign(session, { kind: latest.kind, address: latest.address, problems: latest.problems });
    return latest;
  }

  async function anywhere<T>(act: (session: Session) => Promise<T>): Promise<T> {
    for (;;) {
      const tried = current;
      const used = await tried;
      try {
        return await act(used);
      } catch (error) {
        if (current !== tried) continue;
        if (!(error instanceof HostGone)) throw error;
        current = replace(used);
      }
    }
  }

  const session: Session = {
    ...first,
    call(name, input, options) {
      const keyed = { ...options, idempotencyKey: options?.idempotencyKey ?? randomUUID() };
      return anywhere((used) => used.call(name, input, keyed));
    },
    events: (options) => latest.events(options),
    idle: () => anywhere((used) => used.idle()),
    close: () => current.catch(() => latest).then((used) => used.close()),
  };
  return session;
}
