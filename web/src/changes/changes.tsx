import "./changes.css";
import { ChevronDown, FileDiff, Redo2, Undo2 } from "lucide-react";
import { useEffect, useMemo, useState } from "react";
import { call } from "../api/session.ts";
import type { ResultOf } from "../api/types.ts";
import { resync } from "../live/connection.ts";
import { go, hrefOf } from "../state/route.ts";
import { useCall } from "../state/use-call.ts";
import { Empty, Problem, Said } from "../ui/controls.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { dotted, plural, runName, when } from "../ui/format.ts";
import { Menu } from "../ui/menu.tsx";
import { Spelled } from "../ui/spelled.tsx";
import { ChangedFile } from "./file.tsx";
import { filesIn } from "./patch.ts";
import { changesText, useChangedRuns } from "./runs.tsx";

type Diff = ResultOf<"get_diff">;

/** `path` is of a file that an undo has kept. */
type Wish = { verb: "Undo" | "Redo" } | { verb: "Overwrite"; path: string };

const PAGE = 100;
/** The first few short files begin unfolded, which keeps a large diff quick to open. */
const UNFOLDED = { files: 20, lines: 400 };

const EFFECTS = {
  Undo: "Its files go back to how they were before it. A file that anybody else has changed is kept. Redo takes this back.",
  Redo: "Its files become as it left them. A file that has changed since the undo is kept.",
  Overwrite: "The file goes back to how it was before the run, without the later changes. Redo brings those back.",
};

interface ConfirmProps {
  wish: Wish;
  diff: Diff;
  onDone(outcome: string): void;
  onClose(): void;
}

function Confirm({ wish, diff: { execution_id, head_moved }, onDone, onClose }: ConfirmProps) {
  const { verb } = wish;
  const overwrite = "path" in wish ? [wish.path] : [];

  async function act(): Promise<void> {
    // A refusal may come of a HEAD that has moved since this was read, which the dialog must then show.
    const { restored, kept } = await (verb === "Redo"
      ? call("redo_run", { execution_id })
      : call("undo_run", { execution_id, overwrite, even_if_head_moved: head_moved })
    ).finally(resync);
    const names = kept.slice(0, 10).join(", ") + (kept.length > 10 ? `, and ${kept.length - 10} more` : "");
    onDone(`Restored ${plural(restored.length, "file")}.${names && ` Kept: ${names}.`}`);
  }

  return (
    <Dialog
      title={`${verb} ${overwrite[0] ?? runName(execution_id).toLowerCase()}?`}
      verb={verb}
      isDangerous={verb === "Overwrite"}
      action={act}
      onClose={onClose}
    >
      <p>{EFFECTS[verb]}</p>
      {head_moved && verb !== "Redo" && (
        <p>
          <b>HEAD has moved since the run began.</b> Only files change: commits and branches stay.
        </p>
      )}
    </Dialog>
  );
}

function RunMenu({ agentId, shown }: { agentId: string; shown: string }) {
  const { runs = [] } = useChangedRuns();
  const choices = runs.map((run) => ({
    label: runName(run.execution_id),
    detail: dotted(when(run.changed_at), changesText(run)),
    isChosen: run.execution_id === shown,
    act: () => go(hrefOf(agentId, "changes", { execution: run.execution_id })),
  }));
  if (choices.every(({ isChosen }) => isChosen)) return <b>{runName(shown)}</b>;
  return (
    <Menu label={`${runName(shown)}, or another`} className="button" choices={choices}>
      {runName(shown)} <ChevronDown />
    </Menu>
  );
}

function RunChanges({ agentId, executionId }: { agentId: string; executionId: string }) {
  const { data: diff, error } = useCall(
    "get_diff",
    { execution_id: executionId },
    ({ type, execution_id }) => execution_id === executionId && type.startsWith("execution."),
  );
  const patches = useMemo(() => filesIn(diff?.patch ?? ""), [diff?.patch]);
  const [wish, setWish] = useState<Wish>();
  const [outcome, setOutcome] = useState("");
  const [limit, setLimit] = useState(PAGE);
  if (!diff) return <Problem text={error?.message} />;

  const { execution_id, files, undone, workspace, incomplete } = diff;
  const kept = new Set(diff.kept);
  const [verb, Icon] = undone ? (["Redo", Redo2] as const) : (["Undo", Undo2] as const);

  return (
    <>
      <header className="changes-header">
        <RunMenu agentId={agentId} shown={execution_id} />
        <span>changed {plural(files.length, "file")}</span>
        {undone && <span className="tag warning">Undone</span>}
        {files.length > 0 && (
          <button type="button" className="button changes-action" onClick={() => setWish({ verb })}>
            <Icon /> {verb}
          </button>
        )}
      </header>
      <p className="faint">
        In <Spelled text={workspace} /> ·{" "}
        <a href={hrefOf(execution_id.split("@")[0] ?? agentId, "feed", { execution: execution_id })}>Read the run</a>
      </p>
      {incomplete && (
        <p className="changes-note">
          <Said text={incomplete} />
        </p>
      )}
      <div role="status">
        {outcome && (
          <p className="changes-note">
            <Spelled text={outcome} />
          </p>
        )}
      </div>
      <ul className="stack changed-files">
        {files.slice(0, limit).map((file, index) => {
          const patch = patches[index];
          const isShort = patch !== undefined && patch.added + patch.removed <= UNFOLDED.lines;
          return (
            <ChangedFile key={file.path} file={file} patch={patch} beginsOpen={isShort && index < UNFOLDED.files}>
              {kept.has(file.path) && (
                <p className="kept">
                  Undo kept this file, usually because somebody else has changed it too.
                  <button
                    type="button"
                    className="button"
                    onClick={() => setWish({ verb: "Overwrite", path: file.path })}
                  >
                    Undo it anyway
                  </button>
                </p>
              )}
            </ChangedFile>
          );
        })}
      </ul>
      {files.length > limit && (
        <button type="button" className="button more" onClick={() => setLimit(2 * limit)}>
          Show more files
        </button>
      )}
      {wish && <Confirm wish={wish} diff={diff} onDone={setOutcome} onClose={() => setWish(undefined)} />}
    </>
  );
}

/** What one run changed in its workspace: the latest that changed anything, unless the address names another. */
export function Changes({ agentId, executionId }: { agentId: string; executionId: string | undefined }) {
  const { runs } = useChangedRuns();
  // A commit, or an undo in a terminal, makes no event.
  useEffect(() => {
    addEventListener("focus", resync);
    return () => removeEventListener("focus", resync);
  }, []);
  // A run that ends meanwhile must not take the place of the one whose Undo is about to be pressed.
  const latest = runs?.[0]?.execution_id;
  const [first, setFirst] = useState(latest);
  if (!first && latest) setFirst(latest);

  const shown = executionId ?? first;
  if (shown) return <RunChanges key={shown} agentId={agentId} executionId={shown} />;
  return (
    runs && (
      <Empty icon={FileDiff} title="No changes on record">
        <p>When a run that you start changes files in its workspace, you can read and undo that here.</p>
      </Empty>
    )
  );
}
