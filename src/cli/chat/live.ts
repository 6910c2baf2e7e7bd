/** A chat in a terminal: it joins the conversation, its events and the keys to the screen. */
import { AtnError } from "../../core/errors.ts";
import type { AtnEvent } from "../../core/events.ts";
import { isOpen } from "../../core/lifecycle.ts";
import type { Cli } from "../cli.ts";
import { outputLines } from "../results.ts";
import { unless, wasStopped } from "../signals.ts";
import { shortPath, spent } from "../terminal/format.ts";
import { bold, cyan, dim, red, type Text } from "../terminal/text.ts";
import { drawTree } from "../watch/draw.ts";
import type { Steady } from "../watch/steady.ts";
import type { Row } from "../watch/tree.ts";
import { watch } from "../watch/watch.ts";
import type { RunOptions } from "../work.ts";
import { agentChoice, latestWork, stoppedChildren } from "./agents.ts";
import { createAsker } from "./approvals.ts";
import { createCompletion } from "./completion.ts";
import { type ConversationState, converse, type OnResult } from "./conversation.ts";
import { type Feed, openFeed, type Source } from "./feed.ts";
import { addToHistory, readHistory } from "./history.ts";
import { createScreen } from "./screen.ts";
import { type Chat, commandHints, takeLine } from "./slash.ts";
import { statusLine } from "./status.ts";
import { createTheme } from "./theme.ts";

/** One Esc too many on the way out of a child must not interrupt the whole tree. */
const DOUBLE_PRESS_MS = 500;

/** A conversation on the screen. */
interface View {
  feed: Feed;
  state: ConversationState | undefined;
}

/** Resolves when the user has left, and their messages have had their answers. `said` came before the screen did. */
export async function chatLive(
  cli: Cli,
  client: Steady,
  agent: string,
  options: RunOptions,
  said: Text[],
): Promise<void> {
  const { out, signal, home } = cli;
  const cwd = process.cwd();
  const theme = createTheme(!cli.env.NO_COLOR, (text) => client.session.secrets.mask(text));
  const screen = createScreen(theme);
  const left = Promise.withResolvers<void>();
  const total = { total_tokens: 0, cost_usd: 0 };
  let main = viewOf({ agent, conversation: null, executions: [] });
  /** The agent that the user has stepped into. */
  let child: View | undefined;
  let queue = Promise.resolve();
  let since = Date.now();
  let isLeaving = false;
  let steppedBackAt = Number.NEGATIVE_INFINITY;

  const asker = createAsker({
    client,
    screen,
    say: out.say,
    onError: report,
    interrupt: ({ agent, execution_id }) =>
      then(async () => {
        await interruptMain();
        await client.call("interrupt_agent", { agent_id: agent, execution_id });
      }),
  });
  const watching = await watch(cli, client, { asker });
  const { tree } = watching;

  const onResult: OnResult = async (result, work) => {
    // A pipeline streams nothing.
    if (!result.conversation) say(outputLines(result.output, Number.POSITIVE_INFINITY), [main]);
    if (result.status === "killed") say([stoppedChildren(tree.rowOf(result.execution_id))], [main]);
    say([result.usage.total_tokens > 0 && dim(spent(result.usage))], [main]);
    await main.feed.shown();
    if (work === "plan" && result.status === "completed" && !isLeaving) offerPlan(result.conversation);
  };
  const conversation = converse(cli, watching, agent, options, onResult);
  const isBusy = () => conversation.isBusy || main.feed.open.size > 0;

  function viewOf(source: Source): View {
    return { feed: openFeed(client, source, { onChange: screen.refresh, onError: report }), state: undefined };
  }

  function say(given: Text[], views = [main, child]): true {
    const lines = given.filter(Boolean);
    for (const view of lines.length ? views : []) view?.feed.add({ is: "lines", lines });
    return true;
  }

  /** A mistake ends nothing. */
  function report(error: unknown): void {
    if (error instanceof AtnError && error.code !== "unavailable") say([red(error.message)]);
    else cli.fail(error);
  }

  /** In the order of the keys. */
  function then(act: () => unknown): void {
    queue = queue.then(act).then(screen.refresh, report);
  }

  /** Reads the model and its window again, and how full that is. */
  async function measure(view: View): Promise<void> {
    const { feed } = view;
    const where = { agent_id: feed.agent, conversation: feed.conversation ?? undefined };
    const state = await (view === main ? conversation.state() : client.call("get_conversation", where));
    view.state = state;
    feed.contextTokens = state.context_tokens;
  }

  async function reopen(): Promise<void> {
    const state = await conversation.state();
    const { conversation: found, open } = state;
    tree.clear();
    child = undefined;
    main = viewOf({ agent, conversation: found?.id ?? null, executions: open });
    conversation.isPlanning ||= state.plan;
    await main.feed.shown();
    await measure(main);
    for (const id of open) await watching.adopt(id);
    screen.scrollToEnd();
  }

  async function enter(id: string): Promise<void> {
    child = id === agent ? undefined : viewOf(await latestWork(client, id));
    screen.scrollToEnd();
    if (child) await measure(child);
  }

  async function send(text: string, to?: string): Promise<void> {
    if (!isBusy()) since = Date.now();
    withdrawPlan();
    if (!child || to) {
      const sending = conversation.send(text, to);
      main.feed.expect(text, sending);
      return void (await sending);
    }
    const { feed } = child;
    const where = { agent_id: feed.agent, conversation: feed.conversation ?? undefined };
    const sending = client.call("send_message", { ...where, content: text, plan: conversation.isPlanning });
    feed.expect(text, sending);
    const { execution_id, delivery } = await sending;
    if (execution_id) await watching.adopt(execution_id);
    if (delivery === "kept")
      say([dim(`${feed.agent} is stopped. It reads this after \`atn activate ${feed.agent}\`.`)]);
  }

  let withdrawPlan = () => {};
  function offerPlan(planned: string | null): void {
    withdrawPlan();
    if (!conversation.isPlanning) return;
    withdrawPlan = screen.prompt({
      title: cyan("Accept this plan?"),
      options: () => [
        { value: "accept", label: "Yes, and start the work" },
        { value: "stay", label: "No, stay read-only" },
      ],
      invitation: "Or say what to change in it",
      onChosen({ value, text }) {
        if (value === "accept") conversation.isPlanning = false;
        const message = value === "accept" ? "I accept the plan. Carry it out." : text;
        if (message) then(() => send(message, planned ?? undefined));
      },
    });
  }

  async function interrupt({ agent, open }: Pick<Feed, "agent" | "open">): Promise<void> {
    for (const execution_id of [...open]) await client.call("interrupt_agent", { agent_id: agent, execution_id });
  }

  async function interruptMain(): Promise<void> {
    // A message that waited to be read starts the next execution, and that goes on.
    const open = new Set(main.feed.open);
    await conversation.interrupt();
    await interrupt({ agent, open });
  }

  function leave(): void {
    if (conversation.isBusy && !isLeaving) say([dim("Leaving once the work is done. Esc interrupts it.")]);
    isLeaving = true;
    conversation.settled().then(() => main.feed.shown().then(left.resolve));
  }

  function hear(event: AtnEvent, row: Row | undefined): void {
    const { type, data, execution_id } = event;
    for (const view of [main, child]) view?.feed.hear(event);
    if (row && type === "model.completed") {
      total.total_tokens += data.tokens.input + data.tokens.output;
      total.cost_usd += data.cost_usd ?? 0;
    }
    // A reminder, a child's result or another window can start work here too.
    if (
      type === "execution.started" &&
      execution_id &&
      data.conversation &&
      data.conversation === main.feed.conversation
    ) {
      if (!row) tree.add(execution_id, agent).status = "running";
    }
    const view = type === "conversation.compacted" && [main, child].find((each) => each?.feed.agent === event.agent_id);
    if (view)
      view.feed
        .shown()
        .then(() => measure(view))
        .catch(report);
    if (row) screen.refresh();
  }

  const chat: Chat = {
    cli,
    client,
    conversation,
    send,
    isBusy,
    workspace: () => main.state?.workspace ?? cwd,
    window: {
      choose: screen.choose,
      offer: screen.offer,
      show: (item) => (child ?? main).feed.add(item),
      reopen,
      enter,
      measure: () => measure(main),
    },
  };

  const submit = (text: string) =>
    then(async () => {
      const goesOn = await takeLine(chat, text).catch((error) => {
        // A message is given back. A bare command would only get in the way of the next one.
        if (!/^\/\S+$/.test(text.trim())) screen.offer(text);
        throw error;
      });
      if (!conversation.isPlanning) withdrawPlan();
      if (!goesOn) leave();
    });

  function hints(): string[] {
    const hasTree = tree.roots.some(({ children }) => children.length);
    if (child) return [`Esc back to ${agent}`, ...(child.feed.open.size ? ["Ctrl-C stops it"] : []), "Ctrl-T agents"];
    return [...(isBusy() ? ["Esc interrupts"] : []), ...(hasTree ? ["Ctrl-T agents"] : []), "/help"];
  }

  watching.listen(hear);
  await reopen();
  say([[bold(agent), dim(` in ${shortPath(chat.workspace())}. /help lists commands and keys.`)], ...said]);
  out.divert(say);
  const clock = setInterval(screen.refresh, 500).unref();

  function close(): void {
    clearInterval(clock);
    watching.stop();
    child = undefined;
    screen.close();
    out.divert();
  }

  // So that the error is not written to a screen that is about to go.
  process.prependListener("uncaughtException", close);
  screen.start({
    items: () => (child ?? main).feed.items,
    tree(width, height) {
      const roots = tree.roots.filter(({ status }) => isOpen(status));
      return drawTree(roots, { width, height, now: Date.now(), since });
    },
    status(width) {
      const { feed, state } = child ?? main;
      const about = {
        agent: feed.agent,
        isPlanning: conversation.isPlanning,
        model: state?.model ?? null,
        hints: hints(),
      };
      return statusLine(
        { ...about, contextTokens: feed.contextTokens, contextWindow: state?.context_window ?? null, spent: total },
        width,
      );
    },
    completion: createCompletion(
      () => commandHints(chat),
      () => (child ?? main).state?.workspace ?? cwd,
    ),
    history: readHistory(home, cwd),
    onSubmit(text) {
      addToHistory(home, cwd, theme.mask(text));
      submit(text);
    },
    keys: {
      escape() {
        if (!child) return performance.now() - steppedBackAt > DOUBLE_PRESS_MS && then(interruptMain);
        steppedBackAt = performance.now();
        return then(() => enter(agent));
      },
      "shift+tab": () => submit("/plan"),
      "ctrl+t": () =>
        then(async () => {
          const { value } = await screen.choose(agentChoice(tree, agent));
          if (value) await enter(value);
        }),
    },
    emptyKeys: {
      "ctrl+d": () => then(leave),
      "ctrl+c": () =>
        then(() => {
          if (child) return child.feed.open.size ? interrupt(child.feed) : enter(agent);
          return isBusy() ? interruptMain() : leave();
        }),
    },
  });
  try {
    await unless(signal, left.promise);
  } catch (error) {
    if (wasStopped(signal, "interrupt")) await conversation.interrupt();
    throw error;
  } finally {
    close();
  }
}
