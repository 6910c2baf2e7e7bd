/**
 * A command's output reaches ATN through a relay, which may lag behind the command's exit on a busy machine. Its end
 * of file cannot be waited for, since a process that the command left behind may hold it open. So a mark is sent
 * through after the exit: once the mark has arrived, so has all that the command wrote.
 */
import type { Readable } from "node:stream";

export interface Relayed {
  closed: Promise<void>;
  /** Call it before the mark is sent. Resolves once the mark has arrived, or the stream has closed. */
  until(mark: string): Promise<void>;
}

/** Gives `add` all that the stream carries, except the mark. */
export function readRelay(stream: Readable, add: (chunk: Buffer) => void): Relayed {
  const arrived = Promise.withResolvers<void>();
  const closed = Promise.withResolvers<void>();
  let awaited: string | undefined;
  /** The last few bytes, which may be the start of the mark. */
  let held: Buffer = Buffer.alloc(0);

  stream.on("data", (chunk: Buffer) => {
    if (!awaited) return add(chunk);
    let bytes = Buffer.concat([held, chunk]);
    for (let at = bytes.indexOf(awaited); at >= 0; at = bytes.indexOf(awaited)) {
      add(bytes.subarray(0, at));
      bytes = bytes.subarray(at + awaited.length);
      arrived.resolve();
    }
    add(bytes.subarray(0, -awaited.length));
    held = bytes.subarray(-awaited.length);
  });
  // It closes after an error too.
  stream.on("error", () => {});
  stream.once("close", () => {
    add(held);
    arrived.resolve();
    closed.resolve();
  });

  return {
    closed: closed.promise,
    until(mark) {
      awaited = mark;
      return arrived.promise;
    },
  };
}
