import { Archive, Ellipsis, OctagonX, Play, Power, PowerOff, Square, Trash2 } from "lucide-react";
import { useState } from "react";
import { call } from "../api/session.ts";
import { type Agent, OWNER, type Row } from "../api/types.ts";
import { go, hrefOf } from "../state/route.ts";
import { attempt } from "../state/toasts.ts";
import { useOnce } from "../state/use-once.ts";
import type { View } from "../state/use-view.ts";
import { Dialog } from "../ui/dialog.tsx";
import { when } from "../ui/format.ts";
import { type Choice, Menu } from "../ui/menu.tsx";
import { Affected, GoingOn } from "./beneath.tsx";

/** With no conversation, an action is on the agent as a whole. */
interface Target {
  agent_id: string;
  conversation: string | undefined;
}

/** What loses something, and so is asked about first. */
const QUESTIONS = {
  Interrupt: {
    loss: "Its run in this conversation ends now, with all the work that the run started. The conversation is kept.",
    async act(target: Target, _: Agent, form: FormData) {
      await call("interrupt_agent", target);
      for (const agent_id of form.get("deactivate")?.toString().split(" ") ?? []) {
        await call("deactivate_agent", { agent_id });
      }
    },
  },
  Kill: {
    loss: "It and every agent beneath it stop now, and unfinished work is lost. They stay off until activated. What has finished keeps its result.",
    act: ({ agent_id }: Target) => call("kill_agent", { agent_id }),
  },
  Reset: {
    loss: "It forgets this conversation, and its next run starts a new one. You can still read the old one in History.",
    async act(target: Target) {
      const { conversation } = await call("reset_conversation", target);
      if (target.conversation && conversation) go(hrefOf(target.agent_id, "feed", { conversation }));
    },
  },
  Remove: {
    loss: "It and every agent beneath it are deleted, with their definitions, transcripts and outputs. This cannot be undone.",
    async act({ agent_id }: Target, { parent_id }: Agent, form: FormData) {
      await call("remove_agent", { agent_id, force: form.has("force") });
      go(parent_id === OWNER ? "#/" : hrefOf(parent_id));
    },
  },
};

const INTERRUPT_ALL =
  "Every run that it has begun ends now, with all the work that those started. Conversations are kept.";

export function Actions({ row, agent, view }: { row: Row; agent: Agent | undefined; view: View }) {
  const [asked, ask] = useState<keyof typeof QUESTIONS>();
  // That an agent further down is protected shows only when the removal is refused.
  const [isGuarded, setGuarded] = useState(false);
  const about = { agent_id: row.id };
  const { of, thread, shown, usual, isPooled } = view;
  const target = { ...about, conversation: of === "conversation" ? thread.scope.conversation : undefined };
  const status = of === "agent" || of === "run" ? row.status : shown?.status;
  const isBusy = status === "running" || status === "waiting";
  // An agent with a webhook has a feed of all its runs, and still a conversation with its owner.
  const canReset = shown ? !shown.archived : of === "agent" && isPooled && usual !== null;
  const isOff = row.status === "stopped" || row.status === "registered";

  // Until ATN has confirmed a run, or is seen at work, another press asks for the same one.
  const once = useOnce(isBusy);
  const run = { label: "Run", icon: Play, act: () => attempt(once("start_run", target)) };
  const activate = { label: "Activate", icon: Power, act: () => attempt(call("activate_agent", about)) };
  const interrupt = { label: "Interrupt", icon: Square, act: () => ask("Interrupt") };
  const main = isBusy ? interrupt : row.is_file_gone ? undefined : isOff ? activate : run;
  const choices: (Choice | false)[] = [
    !isOff && { label: "Deactivate", icon: PowerOff, act: () => attempt(call("deactivate_agent", about)) },
    canReset && { label: "Reset conversation", icon: Archive, act: () => ask("Reset") },
    { label: "Kill", icon: OctagonX, isDangerous: true, act: () => ask("Kill") },
    { label: "Remove", icon: Trash2, isDangerous: true, act: () => ask("Remove") },
  ];

  return (
    <>
      {/* The second click of a double-click would land on whatever the first has turned the button into. */}
      {main && (
        <button type="button" className="button" onClick={({ detail }) => detail < 2 && main.act()}>
          <main.icon />
          <span className="roomy-only">{main.label}</span>
        </button>
      )}
      <Menu label="More actions" className="icon-button" choices={choices.filter((choice) => choice !== false)}>
        <Ellipsis />
      </Menu>
      {asked && agent && (
        <Dialog
          title={`${asked} “${row.title}”?`}
          verb={asked}
          isDangerous={asked !== "Reset"}
          action={(form) =>
            QUESTIONS[asked].act(target, agent, form).catch((error: Error) => {
              setGuarded(/is protected/.test(error.message));
              throw error;
            })
          }
          onClose={() => ask(undefined)}
        >
          <p>{asked === "Interrupt" && !target.conversation ? INTERRUPT_ALL : QUESTIONS[asked].loss}</p>
          {asked === "Interrupt" && agent.next_run && <p>Its own schedule goes on, next at {when(agent.next_run)}.</p>}
          {asked === "Interrupt" && <GoingOn id={row.id} />}
          {(asked === "Kill" || asked === "Remove") && <Affected id={row.id} />}
          {asked === "Remove" && (agent.definition?.protected || isGuarded) && (
            <label className="check">
              <input type="checkbox" name="force" /> Remove even what is protected
            </label>
          )}
        </Dialog>
      )}
    </>
  );
}
