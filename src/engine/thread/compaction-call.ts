import { textOf } from "../../core/conversation.ts";
import type { Model } from "../../providers/model.ts";
import { emit } from "../../store/events.ts";
import type { ModelCall } from "../models/caller.ts";
import type { Compaction } from "./compaction.ts";
import type { Repairer } from "./repairer.ts";
import type { Thread } from "./thread.ts";

/** Makes the model calls that ask for a compaction's notes, and store them. */
export function compactionCalls(thread: Thread, repairer: Repairer) {
  let wereNotesCut = false;
  return (model: Model, plan: Compaction, window: number): ModelCall => {
    const { request, input } = plan.request(wereNotesCut);
    return {
      ...repairer.send(model, { request, input, window }),
      aside: true,
      async onReply(tx, execution, { stop, parts }) {
        // Half of the notes would lose all that the other half was about.
        wereNotesCut = stop === "length" && !wereNotesCut;
        if (wereNotesCut) return undefined;
        const entry = await thread.add(tx, plan.summary(stop === "end" ? textOf(parts).trim() : undefined));
        emit(tx, "conversation.compacted", execution, { entries: plan.dropped });
        return entry;
      },
    };
  };
}
