import { ChevronDown, List } from "lucide-react";
import type { Conversation } from "../api/types.ts";
import { go, hrefOf } from "../state/route.ts";
import { useCall } from "../state/use-call.ts";
import type { View } from "../state/use-view.ts";
import { conversationFacts, conversationName } from "../ui/format.ts";
import { type Choice, Menu } from "../ui/menu.tsx";
import { Mark, type State } from "../ui/status.tsx";

/** History leads to the rest. */
const MOST_LISTED = 50;

/** Names the conversation on show, leads to the agent's others, and says when one of those needs the owner. */
export function Switcher({ id, view: { thread, shown, isPooled, asking } }: { id: string; view: View }) {
  const { data: listed = [] } = useCall(
    "list_conversations",
    { agent_id: id, limit: MOST_LISTED },
    ({ agent_id, type }) => agent_id === id && /^(execution|message\.posted|conversation)/.test(type),
  );
  const current = thread.scope.conversation;
  if (!isPooled && listed.every((each) => each.id === current)) return null;

  const stateOf = ({ id, status }: Conversation): State => asking.get(id) ?? (status === "idle" ? "active" : status);
  const choices: Choice[] = listed
    .toSorted((a, b) => Number(a.archived) - Number(b.archived))
    .map((each) => ({
      key: each.id,
      label: conversationName(each),
      detail: conversationFacts(each),
      state: stateOf(each),
      isChosen: each.id === current,
      act: () => go(hrefOf(id, "feed", { conversation: each.id })),
    }));
  if (isPooled) choices.unshift({ label: "All runs", icon: List, act: () => go(hrefOf(id)) });

  const known = shown ?? listed.find((each) => each.id === current);
  const name = known ? conversationName(known) : (current ?? "New conversation");
  const elsewhere = [...asking.keys()].filter((each) => each !== current);
  const need = elsewhere.every((each) => asking.get(each) === "question") ? "question" : "approval";
  const wish = need === "question" ? "has a question" : "needs your approval";

  return (
    <div className="switcher">
      <Menu label={`Conversation: ${name}`} className="button quiet" choices={choices}>
        {known && <Mark state={stateOf(known)} />}
        <b className="clip">{name}</b>
        <ChevronDown />
      </Menu>
      <span className="faint clip" title={known?.workspace}>
        {known && conversationFacts(known)}
      </span>
      <div role="status">
        {elsewhere.length > 0 && (
          <a href={hrefOf(id, "feed", { conversation: elsewhere[0] })}>
            <Mark state={need} />
            {elsewhere.length > 1 ? `${elsewhere.length} other conversations need you` : `Another conversation ${wish}`}
          </a>
        )}
      </div>
    </div>
  );
}
