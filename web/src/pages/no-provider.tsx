import { KeyRound } from "lucide-react";
import { useEffect } from "react";
import { call } from "../api/session.ts";
import { useFleet } from "../state/fleet.ts";
import { Said } from "../ui/controls.tsx";

const LOOK_EVERY_MS = 4000;

/** The variable that a problem asks for: one that the config refers to, or else a provider's own. */
function variableIn(problem: string): string | undefined {
  return (/environment variable (\w+)/.exec(problem) ?? /\b([A-Z]+_API_KEY)\b/.exec(problem))?.[1];
}

function Advice({ problem, configFile }: { problem: string; configFile: string }) {
  const variable = variableIn(problem);
  // No event says that the config was mended, or that Ollama has started.
  useEffect(() => {
    const look = () => call("list_models", {}).then((models) => useFleet.setState({ models }));
    const timer = setInterval(() => look().catch(() => {}), LOOK_EVERY_MS);
    return () => clearInterval(timer);
  }, []);
  return (
    <div className="column">
      <div className="setup">
        <h2>
          <KeyRound /> Add a model provider
        </h2>
        <p>
          <Said text={problem} />
        </p>
        {variable && (
          <>
            <p>To set a variable, stop ATN and start it again with it. This page reconnects by itself.</p>
            <pre>{variable}=… atn serve</pre>
          </>
        )}
        <p>Providers are set up in this file, and a change to it applies at once:</p>
        <pre>{configFile}</pre>
        <p>
          To look around with no key, run <code>atn demo --web</code>.
        </p>
      </div>
    </div>
  );
}

/** Says how to add a provider, while there is no default one. */
export function NoProvider() {
  const defaults = useFleet(({ models }) => models?.defaults);
  if (!defaults || !("config_file" in defaults)) return null;
  return <Advice problem={defaults.problem} configFile={defaults.config_file} />;
}
