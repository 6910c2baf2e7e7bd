/** Begins, forks and renames an agent's conversations. */
import { GitFork, MessageSquarePlus, MessagesSquare, Pencil } from "lucide-react";
import { useState } from "react";
import { call } from "../api/session.ts";
import { type Agent, type Conversation, OWNER } from "../api/types.ts";
import { go, hrefOf } from "../state/route.ts";
import { attempt, toast } from "../state/toasts.ts";
import { useCall } from "../state/use-call.ts";
import { useOnce } from "../state/use-once.ts";
import { Dialog } from "../ui/dialog.tsx";
import { type Choice, Menu } from "../ui/menu.tsx";

const show = (id: string, { conversation }: { conversation: string }) => go(hrefOf(id, "feed", { conversation }));

/** Offers the folders that other conversations work in. */
function FolderField({ shown }: { shown: Conversation | null }) {
  const { data = [] } = useCall("list_conversations", {}, () => false);
  const folders = new Set(data.filter(({ guest }) => guest === null).map(({ workspace }) => workspace));
  return (
    <div className="field">
      <label htmlFor="folder">Folder</label>
      <input
        id="folder"
        name="folder"
        list="folders"
        defaultValue={shown?.guest === null ? shown.workspace : ""}
        autoComplete="off"
        spellCheck={false}
        aria-describedby="folder-hint"
      />
      <datalist id="folders">
        {[...folders].map((folder) => (
          <option key={folder} value={folder} />
        ))}
      </datalist>
      <small id="folder-hint">A full path, on the machine that ATN runs on. Leave it empty for the agent’s own.</small>
    </div>
  );
}

interface NewProps {
  agent: Agent;
  shown: Conversation | null;
  /** The menu's, so that it outlasts the dialog. */
  once: ReturnType<typeof useOnce>;
  onClose(): void;
}

function NewDialog({ agent, shown, once, onClose }: NewProps) {
  const { workspace, schedule } = agent.definition ?? {};
  const takesFolder = workspace === "worktree" || (!workspace && !schedule && agent.parent_id === OWNER);

  async function begin(form: FormData): Promise<void> {
    const cwd = String(form.get("folder") ?? "").trim() || undefined;
    if (cwd && !cwd.startsWith("/")) throw new Error("Give the folder’s full path, which begins with `/`.");
    show(agent.id, await once("create_conversation", { agent_id: agent.id, cwd, only_by_id: false }));
  }

  return (
    <Dialog title="New conversation" verb="Begin" action={begin} onClose={onClose}>
      {takesFolder ? (
        <FolderField shown={workspace ? null : shown} />
      ) : (
        <p>It begins empty, in the agent’s own workspace. The others stay as they are.</p>
      )}
    </Dialog>
  );
}

/** Lists show a conversation's name if it has one, so that is what changes. */
function RenameDialog({ shown: { id, name, title }, onClose }: { shown: Conversation; onClose(): void }) {
  const field = name === null ? "title" : "name";

  async function rename(form: FormData): Promise<void> {
    await call("rename_conversation", { conversation: id, [field]: String(form.get("text")).trim() });
    toast("Renamed.");
  }

  return (
    <Dialog title="Rename this conversation" verb="Rename" action={rename} onClose={onClose}>
      <div className="field">
        <label htmlFor="renamed">{name === null ? "Title" : "Name"}</label>
        <input id="renamed" name="text" defaultValue={name ?? title} required maxLength={200} autoComplete="off" />
        {name !== null && (
          <small>A command or program that goes on using the old name begins a new conversation.</small>
        )}
      </div>
    </Dialog>
  );
}

export function ConversationMenu({ agent, shown }: { agent: Agent; shown: Conversation | null }) {
  const [asked, ask] = useState<"new" | "rename">();
  const once = useOnce(`${shown?.id} ${shown?.active_at}`);
  const onClose = () => ask(undefined);
  const choices: Choice[] = [{ label: "New conversation", icon: MessageSquarePlus, act: () => ask("new") }];
  if (shown) {
    const fork = () => once("fork_conversation", { conversation: shown.id }).then((made) => show(agent.id, made));
    choices.push({ label: "Fork", icon: GitFork, act: () => attempt(fork()) });
  }
  // A guest's is found by its name.
  if (shown?.guest === null) choices.push({ label: "Rename", icon: Pencil, act: () => ask("rename") });

  return (
    <>
      <Menu label="New, fork or rename" className="icon-button" choices={choices}>
        <MessagesSquare />
      </Menu>
      {asked === "new" && <NewDialog agent={agent} shown={shown} once={once} onClose={onClose} />}
      {asked === "rename" && shown && <RenameDialog shown={shown} onClose={onClose} />}
    </>
  );
}
