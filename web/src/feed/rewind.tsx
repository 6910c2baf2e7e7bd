/** Going back to before one of the owner's messages: a fork from there, and if wanted, an undo of the runs since. */
import { Undo2 } from "lucide-react";
import { useState } from "react";
import { isMissing } from "../api/http.ts";
import { newKey } from "../api/idempotency.ts";
import { call } from "../api/session.ts";
import type { InboxMessage, ResultOf } from "../api/types.ts";
import { type Attached, putInBox } from "../state/outbox.ts";
import { go, hrefOf } from "../state/route.ts";
import type { Thread } from "../state/thread.ts";
import { attempt, toast } from "../state/toasts.ts";
import { useOnce } from "../state/use-once.ts";
import { IconButton } from "../ui/controls.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { plural } from "../ui/format.ts";
import { Spelled } from "../ui/spelled.tsx";

type Change = ResultOf<"get_diff">;

const MOST_NAMED = 5;

/** The runs from `first` on whose changes still stand, newest first. */
async function changesSince({ store }: Thread, first: string): Promise<Change[]> {
  const runs = [...new Set(store.getState().entries.map(({ execution_id }) => execution_id))];
  const changes = new Map<string, Change>();
  for (const execution_id of runs.slice(runs.indexOf(first)).reverse()) {
    const change = await call("get_diff", { execution_id, patch: false }).catch((error) => {
      if (!isMissing(error)) throw error;
    });
    // A child's execution gives the changes of its whole tree, which are not this conversation's to take back.
    if (change?.execution_id === execution_id && change.files.length && !change.undone)
      changes.set(execution_id, change);
  }
  return [...changes.values()];
}

interface Props {
  thread: Thread;
  /** The execution that the message began. */
  before: string;
  message: Pick<InboxMessage, "content" | "attachments">;
}

export function Rewind({ thread, before, message: { content: text, attachments = [] } }: Props) {
  const once = useOnce();
  const [changes, ask] = useState<Change[]>();
  const { agent_id, conversation: source = "" } = thread.scope;
  const paths = [...new Set(changes?.flatMap(({ files }) => files.map(({ path }) => path)))];

  async function rewind(form: FormData): Promise<void> {
    const files: Attached[] = [];
    for (const { name, media_type, hash } of attachments) {
      files.push({ name, media_type, ...(await call("get_attachment", { hash })) });
    }
    const left: string[] = [];
    // The undo comes before the fork, since it can be refused.
    for (const { execution_id } of form.has("files") ? await changesSince(thread, before) : []) {
      left.push(...(await call("undo_run", { execution_id })).kept);
    }
    const { conversation } = await once("fork_conversation", { agent_id, conversation: source, before });
    if (text || files.length) putInBox(agent_id, { key: newKey(), text, files, conversation });
    if (left.length) toast(`Not put back, as somebody else may have changed them too: ${left.join(", ")}`);
    go(hrefOf(agent_id, "feed", { conversation }));
  }

  return (
    <>
      <IconButton
        icon={Undo2}
        label="Rewind to here"
        className="on-hover"
        onClick={() => attempt(changesSince(thread, before).then(ask))}
      />
      {changes && (
        <Dialog title="Go back to before this message?" verb="Rewind" action={rewind} onClose={() => ask(undefined)}>
          <p>
            A new conversation has all that came before it, and the message goes back into the box. This conversation
            stays as it is.
          </p>
          {paths.length > 0 && (
            <label className="check">
              <input type="checkbox" name="files" />
              <span>
                Also put back the {plural(paths.length, "file")} changed since:{" "}
                <Spelled text={paths.slice(0, MOST_NAMED).join(", ")} />
                {paths.length > MOST_NAMED && ", …"}
              </span>
            </label>
          )}
        </Dialog>
      )}
    </>
  );
}
