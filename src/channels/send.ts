/** Sends a channel's outbox, a piece at a time, and records each piece before it sends the next. */
import type { Outgoing } from "../core/channels.ts";
import { questionIn } from "../core/questions.ts";
import type { Approval } from "../core/records.ts";
import * as approvals from "../store/approvals.ts";
import * as channels from "../store/channels.ts";
import * as outbox from "../store/outbox.ts";
import type { Tx } from "../store/store.ts";
import { NO_TREE } from "../store/trees.ts";
import { isOwners } from "../supervisor/outbox.ts";
import { type Channel, delayAfter, follow, healthOf, pause, persist } from "./channel.ts";
import { fromMarkdown } from "./markdown.ts";
import { markTrusted } from "./quotes.ts";
import { controlsOf, outcomeText, requestHint, requestText, withoutSign } from "./requests.ts";
import { type Controls, isFinal, type Service, ServiceError } from "./service.ts";
import { concat, marked, plain, type Styled, split } from "./styled.ts";

interface Due {
  row: Outgoing;
  approval: Approval | undefined;
  /** Its reader may have been taken off since it was stored. */
  isWanted: boolean;
}

export async function sendOutbox(channel: Channel): Promise<void> {
  const { name, store, signal } = channel;
  const { clock } = store.settings;
  const report = healthOf(channel, "send_problem");
  /** The owners whose last attempt failed. */
  const held = new Map<string, { failures: number; until: number }>();

  async function due(tx: Tx): Promise<Due[]> {
    if (store.cluster && (await channels.find(tx, name))?.holder !== tx.node) return [];
    const withFacts = async (row: Outgoing) => ({
      row,
      approval: row.approval_id ? await approvals.find(tx, row.approval_id) : undefined,
      isWanted: await isOwners(tx, row.chat),
    });
    return Promise.all((await outbox.next(tx, name)).map(withFacts));
  }

  async function attempt(next: Due): Promise<void> {
    const { id, recipient, refs } = next.row;
    const { failures = 0 } = held.get(recipient) ?? {};
    held.delete(recipient);
    try {
      await advance(channel, next);
      if (!held.size) await report();
    } catch (error) {
      if (isFinal(error)) {
        // Such as a request that the owner has deleted, which has no outcome to show.
        if (!refs.length) await report(`A message for ${recipient} was dropped. ${error.message}`);
        return record(channel, (tx) => outbox.erase(tx, id));
      }
      await report(error);
      const delay = delayAfter(channel, error, failures);
      // A rate limit is the whole bot's.
      if (error instanceof ServiceError && error.waitMs) await pause(channel, delay);
      else held.set(recipient, { failures: failures + 1, until: clock.steady() + delay });
    }
  }

  await follow(channel, ["outbox", "approvals"], async () => {
    const all = await store.read(due);
    for (const user of held.keys()) if (!all.some(({ row }) => row.recipient === user)) held.delete(user);
    const left = ({ row }: Due) => Math.max(0, (held.get(row.recipient)?.until ?? 0) - clock.steady());
    if (!all.length) return undefined;
    const soonest = Math.min(...all.map(left));
    for (const next of all) if (!left(next) && !signal.aborted) await attempt(next);
    return soonest;
  });
}

/** Until it is recorded nothing else is sent, or a store that cannot be written would have one piece sent for ever. */
function record(channel: Channel, work: (tx: Tx) => Promise<void>): Promise<void> {
  return persist(channel, () => channel.store.transact(work, NO_TREE));
}

/** Sends the next piece of a row, or shows a request's outcome. */
async function advance(channel: Channel, { row, approval, isWanted }: Due): Promise<void> {
  const { service } = channel;
  const { id, chat, body, sent } = row;
  const erase = () => record(channel, (tx) => outbox.erase(tx, id));
  if (!isWanted) return erase();

  if (body.kind === "request" && approval?.status !== "pending") {
    const last = approval && piecesOf(service, requestText(approval)).at(-1);
    const outcome = concat([last ?? `Request ${row.approval_id}`, "\n\n", marked("bold", outcomeText(approval))]);
    for (const ref of row.refs) await orPlain(outcome, (text) => service.edit(ref, text));
    return erase();
  }

  const pieces = piecesOf(service, textOf(service, row, approval));
  const [piece, isLast] = [pieces[sent], sent === pieces.length - 1];
  if (!piece) return erase();
  const ref = await sendPiece(service, chat, piece, approval && isLast ? controlsOf(row, approval) : undefined);
  await record(channel, async (tx) => {
    if (body.kind === "text" && !body.isUntrusted && ref) await markTrusted(tx, channel.name, ref);
    if (isLast && !approval) return outbox.erase(tx, id);
    // A press may have told of an earlier copy meanwhile.
    const { refs = [] } = (await outbox.find(tx, id)) ?? {};
    await outbox.update(tx, id, isLast ? { refs: [...new Set([...refs, ref])] } : { sent: sent + 1 });
  });
}

function textOf(service: Service, { body }: Outgoing, approval: Approval | undefined): Styled {
  if (body.kind === "text") {
    const { text, marks } = fromMarkdown(body.text);
    // The stand-in is as long as the sign, so the marks stay in place.
    const said = { text: withoutSign(text), marks };
    return body.from ? concat([marked("bold", `${body.from}:`), said], "\n") : said;
  }
  if (!approval) return concat([]);
  const hint = service.isPlain ? requestHint(approval) : questionIn(approval) && "\n\nReply with any text.";
  return { ...concat([requestText(approval), hint ?? ""]), isExact: true };
}

function piecesOf({ room, isPlain }: Service, text: Styled): Styled[] {
  return split(isPlain ? plain(text) : text, room);
}

function sendPiece(service: Service, chat: Outgoing["chat"], piece: Styled, controls?: Controls): Promise<string> {
  return orPlain(piece, async (text) => {
    // Links that are spelled out may not fit any more.
    const parts = text === piece ? [piece] : split(text, service.room);
    for (const part of parts.slice(0, -1)) await service.send(chat, part);
    return service.send(chat, parts.at(-1) ?? text, controls);
  });
}

/** Falls back to plain text if the service refuses the formatting. */
async function orPlain<T>(text: Styled, send: (text: Styled) => Promise<T>): Promise<T> {
  try {
    return await send(text);
  } catch (error) {
    if (!isFinal(error) || !text.marks.length) throw error;
    return send(plain(text));
  }
}
