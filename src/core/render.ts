/** Every text that reaches a model in a user turn is rendered here, so that only ATN can write ATN's tags. */

import type { Media } from "./conversation.ts";
import { type Attachment, type Notice, SOURCES } from "./records.ts";
import { outputText } from "./text.ts";
import type { EntryBody, InboxMessage } from "./transcript.ts";
import { type WorktreeReport, worktreeText } from "./worktree-report.ts";

/** Keeps a text from closing the tag that holds it, or opening one in another's name. It changes nothing else. */
export function defused(text: string): string {
  return text.replace(/<(?=[\s\p{Cf}]{0,20}\/?[\s\p{Cf}]{0,20}(?:message|atn)(?![\w:.-]))/giu, "&lt;");
}

function note(text: string): string {
  return `<atn>\n${defused(text)}\n</atn>`;
}

/** Only the first line is ATN's own, so the rest stays outside its tag. */
function withQuotations(text: string): string {
  const [own = "", ...rest] = text.split("\n");
  return `${note(own)}\n${defused(rest.join("\n"))}`.trimEnd();
}

/** Two texts in one turn. Notes that follow each other share their tag, since a small model copies a pattern. */
export function joined(first: string, second: string): string {
  const areNotes = first.endsWith("\n</atn>") && second.startsWith("<atn>\n");
  return areNotes ? `${first.slice(0, -"</atn>".length)}${second.slice("<atn>".length)}` : `${first}\n\n${second}`;
}

/** What a message says, as plain text. */
export function messageText({
  kind,
  content,
  data,
  is_output,
}: Pick<InboxMessage, "kind" | "content" | "data" | "is_output">): string {
  if (content || data === null) return content;
  if (kind === "notice") return (data as Notice).result_preview ?? (data as Notice).error ?? "";
  return is_output || typeof data !== "object" ? outputText(data) : JSON.stringify(data);
}

export function renderMessage(message: InboxMessage): string {
  const { source, kind, type, priority, content, data, untrusted, guest, attachments = [] } = message;
  // A delivery has only data. The text is the agent's own `prompt`, which must not be marked as a stranger's.
  if (source === SOURCES.webhook && content) {
    return `${note(`Your task for the delivery below:\n${content}`)}\n\n${renderMessage({ ...message, content: "" })}`;
  }
  const { type: about = type, branch } = kind === "post" || !data ? {} : (data as Partial<Notice>);
  const lines =
    kind === "notice"
      ? [messageText(message), branch && `[${worktreeText(data as WorktreeReport)}]`]
      : [content, data !== null && JSON.stringify(data), ...attachments.map(attachmentText)];
  const attributes = [
    `from="${source}"`,
    guest !== undefined && `name="${guest.replace(/["<>]/g, "'")}"`,
    `type="${about}"`,
    priority === "urgent" && 'priority="urgent"',
    untrusted && 'untrusted="true"',
  ];
  return `<message ${attributes.filter(Boolean).join(" ")}>\n${defused(lines.filter(Boolean).join("\n"))}\n</message>`;
}

/** Its name, and its text if it does not go to the model as a file. */
function attachmentText({ name, base64, text }: Attachment): string {
  return base64 || text === undefined ? `[Attached: ${name}]` : `[Attached: ${name}]\n${text}\n[End of ${name}]`;
}

/** The attachments that go to a model as files. */
export function mediaOf(attachments: Attachment[]): Media[] {
  return attachments.flatMap(({ name, media_type, base64, text }) => {
    if (!base64) return [];
    if (text === undefined) return [{ name, media_type, base64 }];
    const inPlace = `<message type="attachment">\n${defused(`[The text of ${name}]\n${text}`)}\n</message>`;
    return [{ name, media_type, base64, text: inPlace }];
  });
}

/** A prompt that is made of text and whole messages. Neighbouring texts are defused together, so none can split a tag. */
export function renderPrompt(
  pieces: (string | InboxMessage)[],
  attachments: Attachment[] = [],
): EntryBody & { kind: "prompt" } {
  let [text, plain] = ["", ""];
  for (const piece of pieces) {
    if (typeof piece === "string") plain += piece;
    else [text, plain] = [text + defused(plain) + renderMessage(piece), ""];
  }
  return { kind: "prompt", text: text + defused(plain), ...(attachments.length > 0 && { attachments }) };
}

/** The user-role text of an entry, if it has any. */
export function userText(body: EntryBody): string | undefined {
  switch (body.kind) {
    case "message":
      return renderMessage(body.message);
    case "prompt":
      return [body.text, ...(body.attachments ?? []).map((each) => defused(attachmentText(each)))].join("\n\n");
    case "note":
      return body.memories ? withQuotations(body.text) : note(body.text);
    case "summary":
      return `${body.task}\n\n${note(`The earlier part of this conversation was replaced by these notes on it.\n\n${body.text}`)}`.trim();
    default:
      return undefined;
  }
}

/** An entry as plain text, for a reader who is not the model that wrote it. */
export function describe(body: EntryBody): string {
  return userText(body) ?? defused(ownText(body));
}

function ownText(body: EntryBody): string {
  switch (body.kind) {
    case "reply":
      return body.parts
        .flatMap((part) => {
          if (part.type === "call") return [`[call] ${part.name} ${part.input}`];
          return part.type === "text" ? [`[agent] ${part.text}`] : [];
        })
        .join("\n");
    case "result":
      return `[${body.result.is_error ? "error" : "result"}] ${body.result.text}`;
    case "step":
      return `[step ${body.name ?? body.index}: ${body.type}] ${JSON.stringify(body.output)}`;
    default:
      return "";
  }
}
