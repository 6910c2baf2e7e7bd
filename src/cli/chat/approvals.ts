/** Approvals and an agent's questions, as choices in a chat. */
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { chosen, type Question, questionIn } from "../../core/questions.ts";
import { spelledOut } from "../../core/unseen.ts";
import type { Client } from "../../runtime/client.ts";
import { readHead } from "../../tools/files.ts";
import { type Answer, type Approval, answerIn, approvalLines } from "../approval.ts";
import { bold, dim, type Text, yellow } from "../terminal/text.ts";
import type { Questions } from "../watch/questions.ts";
import type { Option } from "./choice.ts";
import { changeCounts, type Hunk, hunkLines, hunksOf } from "./diff.ts";
import type { Prompt, Screen } from "./screen.ts";

const MOST_FILE_BYTES = 1024 * 1024;

interface Parts {
  client: Client;
  screen: Screen;
  say(line: Text): void;
  interrupt(approval: Approval): void;
  onError(error: unknown): void;
}

export function createAsker({ client, screen, say, interrupt, onError }: Parts): Pick<Questions, "add" | "settle"> {
  const waiting = new Map<number, { approval: Approval; withdraw?: () => void }>();
  let queue = Promise.resolve();

  /** An answer that is refused is asked for again, unless somebody else gave one first. */
  async function send(approval: Approval, sent: Promise<unknown>): Promise<void> {
    try {
      await sent;
    } catch (error) {
      const pending = await client.call("list_approvals", {}).catch(() => [approval]);
      if (!pending.some(({ id }) => id === approval.id)) return;
      onError(error);
      add(approval);
    }
  }

  async function approvalPrompt(approval: Approval): Promise<Prompt> {
    const { id: approval_id, agent, tool, hosts } = approval;
    const change = await changeOf(client, approval, screen.theme.mask);
    return {
      item: {
        is: "drawing",
        draw: (width) => (change ? changeLines(approval, change, width) : approvalLines(approval, width)),
      },
      title: [yellow(`Allow approval ${approval_id}? `), bold(agent), dim(` · ${tool}`)],
      options: () => optionsFor(approval),
      invitation: "Or say no, and what to do instead",
      onChosen({ value, text }) {
        waiting.delete(approval_id);
        if (!value && !text) return interrupt(approval);
        const given = answerIn(value ?? text ?? "");
        const answer: Answer =
          given && (hosts || !given.approve || !given.always) ? given : { approve: false, reason: text ?? "" };
        send(
          approval,
          answer.approve
            ? client.call("approve", { approval_id, for_run: answer.for_run, always: answer.always })
            : client.call("deny", { approval_id, reason: answer.reason }),
        );
      },
    };
  }

  function questionPrompt(approval: Approval, question: Question): Prompt {
    const { id: approval_id, agent } = approval;
    const { options = [] } = question;
    return {
      item: { is: "drawing", draw: (width) => approvalLines(approval, width) },
      title: [yellow("Your answer to "), bold(agent)],
      options: () => options.map((option, index) => ({ value: option, label: `${index + 1}. ${spelledOut(option)}` })),
      invitation: options.length ? "Or type your own" : "Type it",
      onChosen({ value, text }) {
        waiting.delete(approval_id);
        const answer = value ?? (text && chosen(question, text));
        if (answer) send(approval, client.call("answer_question", { approval_id, text: answer }));
        else interrupt(approval);
      },
    };
  }

  function add(approval: Approval): void {
    if (waiting.has(approval.id)) return;
    waiting.set(approval.id, { approval });
    queue = queue
      .then(async () => {
        const question = questionIn(approval);
        const prompt = question ? questionPrompt(approval, question) : await approvalPrompt(approval);
        if (waiting.has(approval.id)) waiting.set(approval.id, { approval, withdraw: screen.prompt(prompt) });
      })
      .catch(onError);
  }

  return {
    add,
    settle(id, status) {
      const { approval, withdraw } = waiting.get(id) ?? {};
      waiting.delete(id);
      withdraw?.();
      if (approval && status !== "cancelled") say(dim(`Request ${id} was answered elsewhere.`));
    },
  };
}

/** Each value is also the answer that can be typed. */
function optionsFor({ tool, hosts }: Approval): Option[] {
  return [
    { value: "y", label: "y  Yes, once" },
    { value: "a", label: `a  Yes, ${hosts ? "these hosts" : tool} for every agent in this run` },
    ...(hosts ? [{ value: "w", label: "w  Yes, always in this workspace" }] : []),
    { value: "n", label: "n  No" },
  ];
}

interface Change {
  hunks: Hunk[];
  /** Whether the lines are those of the file as it is now. */
  isNumbered: boolean;
  /** It replaces a file that is binary or too large to compare. */
  isBlind?: boolean;
  /** The rest of the call's input. */
  rest: Record<string, unknown>;
}

async function changeOf(
  client: Client,
  approval: Approval,
  mask: (text: string) => string,
): Promise<Change | undefined> {
  const { tool, input, execution_id } = approval;
  const { content, old_string, new_string, ...rest } = Object(input);
  const isEdit = tool === "edit_file" && typeof old_string === "string" && typeof new_string === "string";
  const isWrite = tool === "write_file" && typeof content === "string";
  if (!(isEdit || isWrite) || typeof rest.path !== "string") return undefined;
  const [execution] = await client.call("get_execution_tree", { execution_id, limit: 1 }).catch(() => []);
  const file = execution && resolve(execution.workspace, rest.path.replace(/^~(?=$|\/)/, homedir()));
  const found = file && textAt(file);
  // The file tools keep a file's own line ends and byte order mark.
  const now = found && mask(found.replace(/^\uFEFF/, "").replaceAll("\r\n", "\n"));
  const isBlind = now === undefined && (!file || existsSync(file));
  if (isWrite) return { hunks: hunksOf(now ?? "", content), isNumbered: true, isBlind, rest };
  const pieces = now?.split(old_string) ?? [];
  const applies = pieces.length === 2 || (pieces.length > 2 && rest.replace_all);
  if (now && applies) return { hunks: hunksOf(now, pieces.join(new_string)), isNumbered: true, rest };
  return { hunks: hunksOf(old_string, new_string), isNumbered: false, rest };
}

function textAt(file: string): string | undefined {
  try {
    const { bytes, cut } = readHead(file, MOST_FILE_BYTES);
    return cut || bytes.includes(0) ? undefined : bytes.toString();
  } catch {
    return undefined;
  }
}

function changeLines(approval: Approval, { hunks, isNumbered, isBlind, rest }: Change, width: number): Text[] {
  // Tabs indent code, and would drown it if they were spelled out.
  const spell = (line: string) => line.split("\t").map(spelledOut).join("\t");
  return [
    ...approvalLines({ ...approval, input: rest }, width),
    [
      dim(hunks.length ? "  change" : "  no change"),
      changeCounts(hunks),
      isBlind && yellow(" · replaces all that is there"),
    ],
    ...hunkLines(hunks, width, { isNumbered, spell }),
  ];
}
