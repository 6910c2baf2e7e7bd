/** The threads of executions that wait for their children, so that a wake need not read and convert them again. */
import type { Turn } from "../../core/conversation.ts";
import type { Execution } from "../../core/records.ts";
import type { Thread } from "./thread.ts";

const MOST_BYTES = 32 * 1024 * 1024;

export interface KeptThreads {
  /** Once all that is in the thread has been committed. */
  keep(execution: Execution, conversation: string, thread: Thread): void;
  /** Nothing if another worker has had the execution since. */
  take(execution: Execution, conversation: string): Thread | undefined;
}

export function keptThreads(): KeptThreads {
  const kept = new Map<string, Thread>();
  let bytes = 0;

  function drop(key: string): Thread | undefined {
    const thread = kept.get(key);
    kept.delete(key);
    bytes -= thread?.bytes ?? 0;
    return thread;
  }

  return {
    keep({ id, epoch }, conversation, thread) {
      // An image takes far more memory than it weighs in a request.
      if (thread.turns.some(hasMedia)) return;
      kept.set(`${id} ${epoch + 1} ${conversation}`, thread);
      bytes += thread.bytes;
      for (const key of kept.keys()) {
        if (bytes <= MOST_BYTES) break;
        drop(key);
      }
    },
    take: ({ id, epoch }, conversation) => drop(`${id} ${epoch} ${conversation}`),
  };
}

function hasMedia(turn: Turn): boolean {
  return turn.role === "tool"
    ? turn.results.some(({ images }) => images?.length)
    : turn.role === "user" && Boolean(turn.media);
}
