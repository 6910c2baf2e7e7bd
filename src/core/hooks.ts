/** Which of the owner's hooks cover a piece of work. */
import { lists, type ToolIdentity } from "./authority.ts";
import { type Hook, type Hooks, OWNER } from "./definition.ts";
import type { Agent } from "./records.ts";
import { expand } from "./toolsets.ts";

export type HookEvent = keyof Hooks;

export interface DeclaredHook extends Hook {
  event: HookEvent;
  /** The agent whose confinement and folder it has. */
  agent: Agent;
}

/**
 * `payers` are the agent at work, and then all those that it works for. Their tool hooks cover it, and only its own
 * `before_finish` does. The config's hooks count, once, as those of the nearest agent that the owner made.
 */
export function hooksOver(payers: Agent[], ofConfig: Hooks, connectors: string[], taken = connectors): DeclaredHook[] {
  const [own] = payers;
  const declared = (agent: Agent, hooks: Hooks = {}): DeclaredHook[] =>
    (Object.keys(hooks) as HookEvent[])
      .filter((event) => event !== "before_finish" || agent === own)
      .flatMap((event) =>
        (hooks[event] ?? []).map((hook: Hook) => ({
          ...hook,
          tools: hook.tools && expand(hook.tools, connectors, taken),
          event,
          agent,
        })),
      );
  const holder = payers.find(({ created_by }) => created_by === OWNER) ?? payers.at(-1);
  return [
    ...(holder ? declared(holder, ofConfig) : []),
    ...payers.toReversed().flatMap((agent) => declared(agent, agent.spec.hooks)),
  ];
}

export function hooksFor(hooks: DeclaredHook[], event: HookEvent, tool?: ToolIdentity): DeclaredHook[] {
  return hooks.filter((hook) => hook.event === event && (!tool || !hook.tools || lists(hook.tools, tool)));
}

/** What follows a call's own result, before the output of an `after_tool` hook that failed. */
export const HOOK_FAILED = "[The call ran, and then the owner's hook failed.]";
