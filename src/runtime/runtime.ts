import { homedir } from "node:os";
import { createConnectors } from "../connectors/connectors.ts";
import { createProjects } from "../connectors/projects.ts";
import type { Config, Environment } from "../core/config.ts";
import { OWNER, type Spec } from "../core/definition.ts";
import { AtnError } from "../core/errors.ts";
import { parse } from "../core/parse.ts";
import { createSecrets, type Secrets } from "../core/secrets.ts";
import { fingerprint } from "../core/text.ts";
import type { Problem } from "../definitions/problem.ts";
import type { World } from "../engine/context.ts";
import { type Engine, type EngineOptions, startEngine } from "../engine/engine.ts";
import { listTools, listToolsTool } from "../engine/tools/list-tools.ts";
import type { Host } from "../operations/operation.ts";
import { everyOperation, type OperationName } from "../operations/table.ts";
import { projectOf } from "../project/project.ts";
import { readEntries, secretsIn } from "../providers/entries.ts";
import type { LanguageModel } from "../providers/providers.ts";
import { createSandbox } from "../sandbox/sandbox.ts";
import type { Sandbox } from "../sandbox/workspace.ts";
import * as counters from "../store/counters.ts";
import * as events from "../store/events.ts";
import { type Backend, createStore } from "../store/store.ts";
import { NO_TREE } from "../store/trees.ts";
import { type Clock, systemClock } from "../system/clock.ts";
import { createLines } from "../system/lines.ts";
import { createTelemetry } from "../telemetry/telemetry.ts";
import { builtinTools } from "../tools/builtin.ts";
import type { Tool } from "../tools/tool.ts";
import { createUndo } from "../undo/undo.ts";
import { openBackend } from "./backend.ts";
import { callAsOwner } from "./calls.ts";
import { lazyChannels } from "./channels.ts";
import { checkRunnable, faultsIn } from "./checks.ts";
import type { CallOptions, Client } from "./client.ts";
import { streamEvents } from "./events.ts";
import { createFleet } from "./fleet.ts";
import { createLiveConfig, type LoadedSettings } from "./live-config.ts";
import { onSharedFolders } from "./shared-folders.ts";
import { checkUnfinished } from "./unfinished.ts";
import { createWebhooks, type Webhooks } from "./webhooks.ts";

export interface RuntimeOptions {
  /** A folder that exists. */
  home: string;
  env: Environment;
  /** As `readConfig` or `parseConfig` gives it. */
  settings: LoadedSettings;
  /** Reads them again, at each reload. Without it, they stay as they are. */
  readSettings?: () => Promise<LoadedSettings>;
  /** The program's own agents, tools and AI SDK models. */
  agents?: (Spec & { id: string })[];
  tools?: Tool[];
  models?: Record<string, LanguageModel>;
  /** In place of the database that the config names. The runtime closes it. */
  backend?: Backend;
  /** In place of the sandbox that runs real processes. The runtime closes it. */
  sandbox?: Sandbox;
  /** Files and folders that the sandbox hides, beside the home. */
  hiddenPaths?: string[];
  clock?: Clock;
  /** Hears, in one line, of a migration, a changed config, repairs after a crash, or telemetry that cannot be sent. */
  onWarning?: (message: string) => void;
}

export interface Runtime extends Client {
  home: string;
  /** As it was when it opened. */
  config: Config;
  secrets: Secrets;
  /** What was wrong with the agent files when it opened. */
  problems: Problem[];
  webhooks: Webhooks;
  /** Throws while the store cannot be written. */
  checkHealth(): Promise<void>;
  /** Throws if a host would fail unfinished work for want of a key, a provider or a tool. */
  checkUnfinished(): Promise<void>;
  /** Starts to run agents, until `close`. On SQLite, the caller must hold the home's lock. */
  host(options: EngineOptions): Promise<Omit<Engine, "stop">>;
}

export async function openRuntime(options: RuntimeOptions): Promise<Runtime> {
  const { home, env, settings, clock = systemClock, onWarning = console.warn } = options;
  const { config } = settings;
  const secrets = createSecrets(settings.secrets);
  const live = createLiveConfig(options, secrets);
  const { providers, hiddenVariables } = live;
  const backend = options.backend ?? (await openBackend(home, config, onWarning));
  let isDaemon = false;
  const store = createStore(backend, {
    home,
    userHome: env.HOME || homedir(),
    secrets,
    clock,
    toolNames: (options.tools ?? []).map(({ name }) => name),
    hasDaemon: async () => isDaemon || Boolean((await backend.cluster?.nodes())?.length),
    get config() {
      return live.config;
    },
  });
  secrets.setSalt(String(await store.read((tx) => counters.get(tx, "mask_salt"))));
  const sandbox =
    options.sandbox ??
    createSandbox({
      enabled: config.sandbox,
      home,
      env,
      secrets,
      hiddenVariables,
      hiddenPaths: options.hiddenPaths,
    });
  const machine = {
    ...store.settings,
    env,
    providerKeys: () => secretsIn(readEntries({ config: live.config, env, home }).values(), env),
  };
  const projects = createProjects(machine, secrets, clock);
  const world: World = {
    store,
    providers,
    sandbox: store.cluster ? onSharedFolders(sandbox, store, store.cluster.node) : sandbox,
    connectors: createConnectors({ entries: config.connectors, home, secrets, env, clock }),
    undo: createUndo({ store, env, hiddenPaths: options.hiddenPaths }),
    projects,
    tools: [...builtinTools(store.settings), listToolsTool(() => world), ...(options.tools ?? [])],
  };
  const supplied = (options.agents ?? []).map((spec) => ({
    id: spec.id,
    spec,
    files: {},
    path: null,
    hash: fingerprint(spec),
  }));
  const fleet = createFleet(world, env, supplied);
  const telemetry = createTelemetry(store, env, onWarning);
  const channels = lazyChannels(store, env, onWarning);
  const inLine = createLines();
  const closing = new AbortController();
  const within = (signal?: AbortSignal) => AbortSignal.any(signal ? [signal, closing.signal] : [closing.signal]);
  let engine: Promise<Engine> | undefined;
  /** A stream of events begins before any call that is made after it. */
  let subscribing: Promise<void> | undefined;
  let closed: Promise<void> | undefined;

  // A file task that fails stays in the store, and the next reload reports it.
  let tidying: Promise<unknown> | undefined;
  store.watch(({ type }) => {
    if (type === "file_tasks" && !closed) tidying = fleet.reload().catch(() => {});
  });

  /** The config goes first, since an agent file may name a provider that it has just gained. */
  async function reload(): Promise<Problem[]> {
    const { budgets } = live.config;
    const problems = [...(await live.reload()), ...(await fleet.reload())];
    if (budgets !== live.config.budgets)
      await store.transact(async (tx) => events.emit(tx, "budget.changed", OWNER, {}));
    await channels.sync();
    return problems;
  }

  function hostFor(signal: AbortSignal): Host {
    return {
      store,
      providers: world.providers,
      isDaemon,
      undo: world.undo,
      projects,
      reload,
      listTools: (cwd) => listTools(world, signal, cwd),
      projectAt: (root) =>
        projectOf(sandbox.open({ agentId: OWNER, root, within: [], readOnly: true, network: [] }), store.settings),
      faultsIn: (tx, id, spec) => faultsIn(tx, world, id, spec),
      checkRunnable: (definition) => checkRunnable(world, definition),
    };
  }

  async function call(name: string, input: unknown, given: CallOptions = {}): Promise<unknown> {
    await subscribing;
    closing.signal.throwIfAborted();
    const operation = everyOperation.get(name as OperationName);
    if (!operation) throw new AtnError("missing", `There is no operation "${name}".`);
    if (operation.access === "host") return operation.run(hostFor(within(given.signal)), parse(operation.input, input));
    const callOptions = operation.waits ? { signal: within(given.signal) } : given;
    const result = await callAsOwner({ store, inLine, tidied: () => tidying }, operation, input, callOptions);
    await world.undo.sweepAfter(name);
    return result;
  }

  async function start(engineOptions: EngineOptions): Promise<Engine> {
    for (const warning of await sandbox.recover(!store.cluster)) onWarning(warning);
    await telemetry.start(engineOptions.daemon);
    const started = await startEngine(world, engineOptions);
    if (!engineOptions.daemon) return started;
    world.undo.sweepHourly();
    await channels.start();
    return started;
  }

  async function close(): Promise<void> {
    closing.abort(new AtnError("unavailable", "ATN has been closed."));
    await channels.stop();
    await engine?.then(
      ({ stop }) => stop(),
      () => {},
    );
    await tidying;
    await world.undo.close();
    await Promise.all([
      world.connectors.close(),
      projects.close(),
      world.sandbox.close(),
      providers.close(),
      telemetry.close(),
    ]);
    await store.close();
  }

  const problems = await fleet.reload().catch(async (error) => {
    await close();
    throw error;
  });
  return {
    ...{ home, config, secrets, problems, webhooks: createWebhooks(store, fleet) },
    call: call as Client["call"],
    events({ after, signal } = {}) {
      const start = after === undefined ? store.read(events.newest) : Promise.resolve(after);
      subscribing = Promise.allSettled([subscribing, start]).then(() => {});
      return streamEvents(store, start, within(signal));
    },
    async checkHealth() {
      store.checkStorage?.();
      await store.transact((tx) => counters.next(tx, "health_checks"), NO_TREE);
    },
    checkUnfinished: () => checkUnfinished(world),
    async host(options) {
      isDaemon ||= options.daemon;
      if (options.daemon) await store.cluster?.enlist();
      engine ??= start(options);
      return engine;
    },
    close() {
      closed ??= close();
      return closed;
    },
  };
}
