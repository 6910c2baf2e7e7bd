import { ChevronDown, Cpu } from "lucide-react";
import { useState } from "react";
import { call } from "../api/session.ts";
import type { Agent } from "../api/types.ts";
import { useFleet } from "../state/fleet.ts";
import { hrefOf } from "../state/route.ts";
import { attempt } from "../state/toasts.ts";
import { Dialog } from "../ui/dialog.tsx";
import { plural } from "../ui/format.ts";
import { type Choice, Menu } from "../ui/menu.tsx";

const ALIASES = ["opus", "sonnet", "haiku"];

const providerOf = (link: string) => link.replace(/:.*/s, "");

type Definition = NonNullable<Agent["definition"]>;

/** A pipeline's model is for its cognitive steps that name none, and for the agents that its code starts. */
export function ModelMenu({ agent: { id, definition = {} } }: { agent: Agent }) {
  const steps = definition.steps?.filter(({ type }) => ["cognitive", "code"].includes(type));
  const own = steps?.filter(({ config }) => "provider" in config || "model" in config).length;
  if (!steps || own !== steps.length) {
    const note = own
      ? `Not for the ${plural(own, "step")} with a model of ${own === 1 ? "its" : "their"} own`
      : undefined;
    return <ChainMenu id={id} definition={definition} note={note} />;
  }
  if (!own) return null;
  return (
    <a className="button quiet" href={hrefOf(id, "settings")}>
      <Cpu /> <span className="clip">Models are set in its steps</span>
    </a>
  );
}

/** Sets the first link of an agent's chain of providers. Its fallbacks stay. */
function ChainMenu({ id, definition, note }: { id: string; definition: Definition; note: string | undefined }) {
  const models = useFleet(({ models }) => models);
  const [isTyping, setTyping] = useState(false);
  if (!models || !(models.providers.length || definition.provider)) return null;

  const usual = models.defaults.chain.map(({ provider, model }) => `${provider}:${model}`);
  const offered = models.providers.flatMap(({ provider, model }) =>
    [model, ...(/^(anthropic|claude_max)$/.test(provider) ? ALIASES : [])].map((name) => `${provider}:${name}`),
  );
  /** `openai` and `openai:gpt-5` may be the same link. */
  const full = (link: string) =>
    link.includes(":") ? link : (offered.find((each) => providerOf(each) === link) ?? link);
  const [written = "", ...fallbacks] = [definition.provider ?? usual].flat();
  const first = definition.model ? `${providerOf(written)}:${definition.model}` : written;
  const current = full(first);
  const isDefault = !definition.provider && !definition.model;
  const hasOwnFallbacks = Boolean(definition.provider) && fallbacks.length > 0;

  /** No fallback is lost: one that is chosen trades places with the first link. */
  const chainWith = (link: string) => [link, ...fallbacks.map((other) => (full(other) === link ? first : other))];

  function save(chain: string[] | null): Promise<unknown> {
    // The fallbacks come from the definition on show, which may have changed.
    const if_unchanged = { provider: definition.provider ?? null, model: definition.model ?? null };
    const provider = chain?.length === 1 ? chain[0] : chain;
    return call("update_agent", { agent_id: id, provider, model: null, if_unchanged });
  }

  const choose = (link: string) => save(chainWith(link));

  function chooseDefault(): Promise<unknown> {
    const chain = usual[0] ? chainWith(usual[0]) : [];
    return save(hasOwnFallbacks && String(chain.map(full)) !== String(usual) ? chain : null);
  }

  const byDefault = {
    label: usual[0] ? `Default (${usual[0]})` : "Default",
    detail: note ?? (hasOwnFallbacks ? "The fallbacks stay" : undefined),
    isChosen: isDefault,
    act: () => attempt(chooseDefault()),
  };
  const spare = definition.provider ? fallbacks.map(full) : [];
  const choices: Choice[] = [
    // With no default to put first, choosing it could only delete links.
    ...(usual[0] || !hasOwnFallbacks ? [byDefault] : []),
    ...[...new Set(isDefault ? offered : [current, ...spare, ...offered])].map((link) => ({
      label: link,
      detail: link !== current && spare.includes(link) ? "A fallback, which would trade places" : note,
      isChosen: !isDefault && link === current,
      act: () => attempt(choose(link)),
    })),
    { label: "Another model…", act: () => setTyping(true) },
  ];
  const providers = [...new Set([...offered, first].filter(Boolean).map(providerOf))];
  const shown = current.replace(/^[^:]*:/, "") || "Default";

  return (
    <>
      <Menu label={`Model: ${shown}`} className="button quiet" choices={choices}>
        <Cpu />
        <span className="clip">{shown}</span>
        <ChevronDown />
      </Menu>
      {isTyping && (
        <Dialog
          title="Choose a model"
          verb="Use it"
          action={(form) => choose(`${form.get("provider")}:${String(form.get("model")).trim()}`)}
          onClose={() => setTyping(false)}
        >
          <p>It applies from the agent’s next run.</p>
          <label className="field">
            Provider
            <select name="provider" defaultValue={providerOf(first)}>
              {providers.map((provider) => (
                <option key={provider}>{provider}</option>
              ))}
            </select>
          </label>
          <label className="field">
            Model
            <input name="model" required pattern=".*\S.*" autoComplete="off" placeholder={shown} />
          </label>
        </Dialog>
      )}
    </>
  );
}
