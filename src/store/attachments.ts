/** An attachment's content is stored once, by its hash, for as long as a message has it. */
import type { Attachment } from "../core/records.ts";
import { attachmentsOf, type EntryBody, withAttachments } from "../core/transcript.ts";
import type { Sql, Transaction } from "./store.ts";
import { column } from "./table.ts";

export const withoutContent = ({ base64: _, text: __, ...attachment }: Attachment): Attachment => attachment;

export async function attach(tx: Transaction, messageId: number, { hash, base64, text }: Attachment): Promise<void> {
  await tx.lockShared();
  await tx.write(
    "insert into attachments values (?, ?) on conflict do nothing",
    hash,
    JSON.stringify({ base64, text }),
  );
  await tx.write("insert into attached values (?, ?) on conflict do nothing", messageId, hash);
}

export async function contentOf(sql: Sql, hash: string): Promise<Pick<Attachment, "base64" | "text"> | undefined> {
  const [json] = await column<string>(sql, "select content from attachments where hash = ?", hash);
  return json === undefined ? undefined : JSON.parse(json);
}

export async function withContent(sql: Sql, attachment: Attachment): Promise<Attachment> {
  const { base64, text } = (await contentOf(sql, attachment.hash)) ?? {};
  return { ...attachment, text, base64: attachment.as_text ? undefined : base64 };
}

/** An entry with the content of its attachments. */
export async function filledIn<Body extends EntryBody>(sql: Sql, body: Body): Promise<Body> {
  return withAttachments(body, await Promise.all(attachmentsOf(body).map((each) => withContent(sql, each))));
}

/** Deletes a few that no message has any more, and says how many. */
export function dropUnused(sql: Sql): Promise<number> {
  const unused = "select hash from attachments where hash not in (select hash from attached) limit 20";
  return sql.run(`delete from attachments where hash in (${unused})`);
}
