import { ChevronDown, Cpu } from "lucide-react";
import { useState } from "react";
import { call } from "../api/session.ts";
import type { Agent } from "../api/types.ts";
import { useFleet } from "../state/fleet.ts";
import { attempt } from "../state/toasts.ts";
import { Dialog } from "../ui/dialog.tsx";
import { Menu } from "../ui/menu.tsx";

const ALIASES = ["opus", "sonnet", "haiku"];

const providerOf = (link: string) => link.replace(/:.*/s, "");

/** Sets the first link of an agent's chain of providers. Its fallbacks stay. */
export function ModelMenu({ agent: { id, definition } }: { agent: Agent }) {
  const models = useFleet(({ models }) => models);
  const [isTyping, setTyping] = useState(false);
  if (!models || !(models.providers.length || definition?.provider)) return null;

  const usual = models.defaults.chain.map(({ provider, model }) => `${provider}:${model}`);
  const offered = models.providers.flatMap(({ provider, model }) =>
    [model, ...(/^(anthropic|claude_max)$/.test(provider) ? ALIASES : [])].map((name) => `${provider}:${name}`),
  );
  const [first = "", ...fallbacks] = [definition?.provider ?? usual].flat();
  const named = first.includes(":") ? first : offered.find((link) => providerOf(link) === first);
  const current = definition?.model ? `${providerOf(first)}:${definition.model}` : (named ?? first);
  const isDefault = !definition?.provider && !definition?.model;

  function choose(link: string | undefined): Promise<unknown> {
    const chain = link ? [link, ...fallbacks.filter((other) => other !== link)] : null;
    // The fallbacks come from the definition on show, which may have changed.
    const if_unchanged = { provider: definition?.provider ?? null, model: definition?.model ?? null };
    return call("update_agent", {
      agent_id: id,
      provider: chain?.length === 1 ? link : chain,
      model: null,
      if_unchanged,
    });
  }

  const choices = [
    {
      label: usual[0] ? `Default (${usual[0]})` : "Default",
      isChosen: isDefault,
      act: () => attempt(choose(undefined)),
    },
    ...[...new Set(isDefault ? offered : [...offered, current])].map((link) => ({
      label: link,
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
