/** An editor's sessions, each of which is a conversation, and their turns. */
import { randomUUID } from "node:crypto";
import { existsSync, statSync } from "node:fs";
import { isAbsolute } from "node:path";
import type {
  NewSessionRequest,
  PromptRequest,
  PromptResponse,
  ResumeSessionRequest,
  StopReason,
} from "@agentclientprotocol/sdk";
import { AtnError } from "../../core/errors.ts";
import { type RunResult, resultOf } from "../../runtime/client.ts";
import { destination } from "../../sandbox/links.ts";
import { follow, type Parts } from "./follow.ts";
import { type SessionProject, sessionProject } from "./project.ts";
import { promptOf } from "./prompt.ts";
import { createServers } from "./servers.ts";

export type Sessions = Awaited<ReturnType<typeof openSessions>>;

type Work = Parameters<typeof resultOf>[1];

/** A prompt that has not been answered yet. */
interface Turn {
  sessionId: string;
  cancel: AbortController;
  /** Ends its wait for the result, as a question waits for the next prompt. */
  pause: AbortController;
}

/** The failures that the protocol has a word for, by what their errors say. */
const STOP_REASONS: [RegExp, StopReason][] = [
  [/^Stopped after \d+ model calls/, "max_turn_requests"],
  [/^The reply was cut off at the output cap/, "max_tokens"],
  [/^\S+ refused to answer\./, "refusal"],
];

export async function openSessions(parts: Parts & { home: string; agent: string; model: string | undefined }) {
  const { client, editor, agent: agent_id, model } = parts;
  const following = await follow(parts);
  const { sessions, panes, requests } = following;
  const servers = createServers(client, parts.home);
  const projects = new Map<string, SessionProject>();
  const turns = new Set<Turn>();
  /** A prompt that follows a cancellation waits for it, so as not to be cancelled too. */
  let cancelling: Promise<void> = Promise.resolve();
  const turnsIn = (id: string) => [...turns].filter(({ sessionId }) => sessionId === id);
  const inBackground = (work: Promise<unknown>) =>
    void work.catch((error) => parts.signal.aborted || parts.fail(error));

  requests.listen((root, what) => {
    // Outside a turn, a request that was dismissed is put again with the next prompt.
    if (what === "dismissed" && turnsIn(root).length) inBackground(cancel(root));
    if (what === "question" && !turnsIn(root).length) inBackground(requests.showQuestion(root));
    if (what === "question") for (const turn of turnsIn(root)) turn.pause.abort();
  });

  async function load(request: ResumeSessionRequest, options: { replay: boolean }) {
    const { sessionId, cwd, mcpServers = [] } = request;
    const { workspace } = await conversationOf(sessionId);
    await following.open(
      { agent: agent_id, workspace, root: sessionId, sessionId, calls: new Map(), lastEntry: 0 },
      options,
    );
    const { definition } = await client.call("get_agent", { agent_id });
    // A worktree may not be there yet, and uses the servers of the folder that it is made from.
    const project = sessionProject(parts, sessionId, definition?.workspace === "worktree" ? cwd : workspace);
    projects.set(sessionId, project);
    const notices = [
      destination(cwd) !== destination(workspace) && `This conversation works in ${workspace}.`,
      ...(await servers.set(sessionId, mcpServers, cwd)),
    ];
    // After the response, before which an editor may not know the session.
    setImmediate(() => {
      for (const notice of notices) if (notice) inBackground(editor.notice(sessionId, notice));
      inBackground(project.offerCommands());
      inBackground(following.putWaiting(sessionId));
    });
    return {};
  }

  async function conversationOf(sessionId: string) {
    const { shown } = await client.call("get_feed", { agent_id, conversation: sessionId, limit: 1 });
    if (shown?.id === sessionId) return shown;
    throw new AtnError("missing", `There is no session "${sessionId}". \`atn conversations ${agent_id}\` lists them.`);
  }

  async function create({ cwd, mcpServers }: NewSessionRequest) {
    if (!isAbsolute(cwd) || !existsSync(cwd) || !statSync(cwd).isDirectory())
      throw new AtnError("invalid", `The session's cwd must be the absolute path of a folder, and ${cwd} is not.`);
    const input = { agent_id, cwd: destination(cwd) };
    const { conversation } = await client.call("create_conversation", input, { idempotencyKey: randomUUID() });
    await load({ sessionId: conversation, cwd, mcpServers }, { replay: false });
    return { sessionId: conversation };
  }

  async function prompt({ sessionId, prompt: blocks }: PromptRequest): Promise<PromptResponse> {
    const project = projects.get(sessionId);
    if (!project) throw new AtnError("missing", `The session "${sessionId}" is not open. Load it first.`);
    const turn = { sessionId, cancel: new AbortController(), pause: new AbortController() };
    turns.add(turn);
    editor.beginTurn(sessionId);
    try {
      const started = await send(turn, project, blocks);
      if (!started) return { stopReason: "cancelled" };
      // The cancellation may have come before there was anything to interrupt.
      if (turn.cancel.signal.aborted) await cancel(sessionId);
      const result = await untilEndOrQuestion(turn, started);
      await following.caughtUp();
      if (turn.cancel.signal.aborted) return { stopReason: "cancelled" };
      return { stopReason: result ? stopReasonOf(result) : "end_turn" };
    } finally {
      turns.delete(turn);
    }
  }

  /** Answers the question that waits, or else starts a run. Gives the work to wait for, or none if it was cancelled. */
  async function send(turn: Turn, project: SessionProject, blocks: PromptRequest["prompt"]): Promise<Work | undefined> {
    const {
      sessionId,
      cancel: { signal },
    } = turn;
    const { message, piped, attachments } = promptOf(blocks);
    await cancelling;
    await following.putWaiting(sessionId);
    const [open] = [...panes].find(([, pane]) => pane.root === sessionId && !pane.parent) ?? [];
    if (open && (await requests.answerQuestion(sessionId, [message, piped].filter(Boolean).join("\n\n")))) {
      if (attachments.length)
        await editor.notice(sessionId, "An answer is only text, so its attachments were left out.");
      return { execution_id: open, conversation: sessionId };
    }
    const text = await project.expand(message);
    if (!open) await project.askAboutTrust(signal);
    if (signal.aborted) return undefined;
    // Naming a model starts an execution of its own, and a message to an agent at work should steer it.
    const input = {
      agent_id,
      conversation: sessionId,
      message: text,
      piped,
      attachments,
      model: open ? undefined : model,
    };
    const started = await client.call("start_run", input, { idempotencyKey: randomUUID() });
    if (started.continues === null) {
      const { title } = await conversationOf(sessionId);
      await editor.update(sessionId, { sessionUpdate: "session_info_update", title });
    }
    return started;
  }

  /** Where an editor has no forms, its user can write only once the turn has ended. */
  async function untilEndOrQuestion(turn: Turn, started: Work): Promise<RunResult | undefined> {
    for (;;) {
      turn.pause = new AbortController();
      await following.caughtUp();
      if (await requests.showQuestion(turn.sessionId)) return undefined;
      try {
        return await resultOf(client, started, turn.pause.signal);
      } catch (error) {
        if (!turn.pause.signal.aborted) throw error;
      }
    }
  }

  /** A session's turn with all beneath it, or the work of one sub-agent. */
  function cancel(sessionId: string): Promise<void> {
    for (const turn of turnsIn(sessionId)) turn.cancel.abort();
    const done = cancelling.then(() => interrupt(sessionId));
    cancelling = done.catch(() => {});
    return done;
  }

  async function interrupt(sessionId: string): Promise<void> {
    if (sessions.has(sessionId)) {
      // Each call ends one execution, and another may wait its turn behind it.
      while ((await client.call("interrupt_agent", { agent_id, conversation: sessionId })).interrupted.length);
      return;
    }
    for (const [execution_id, pane] of [...panes]) {
      if (pane.sessionId === sessionId) await client.call("interrupt_agent", { agent_id: pane.agent, execution_id });
    }
  }

  async function close(sessionId: string) {
    await cancel(sessionId);
    await following.caughtUp();
    following.close(sessionId);
    projects.delete(sessionId);
    await servers.remove(sessionId);
    return {};
  }

  async function remove(sessionId: string) {
    await conversationOf(sessionId);
    await close(sessionId);
    await client.call("remove_conversation", { agent_id, conversation: sessionId });
    return {};
  }

  return { client, agent: agent_id, create, load, prompt, cancel, close, remove, end: servers.removeAll };
}

function stopReasonOf({ status, error }: RunResult): StopReason {
  if (status !== "failed") return status === "killed" ? "cancelled" : "end_turn";
  const known = STOP_REASONS.find(([pattern]) => pattern.test(error ?? ""));
  if (known) return known[1];
  throw new AtnError("refused", error ?? "The run failed.");
}
