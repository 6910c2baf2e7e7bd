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
    const bytes = Buffer.concat([held, chunk]);
    const at = bytes.indexOf(awaited);
    if (at < 0) {
      held = bytes.subarray(-awaited.length);
      return add(bytes.subarray(0, -awaited.length));
    }
    add(Buffer.concat([bytes.subarray(0, at), bytes.subarray(at + awaited.length)]));
    [awaited, held] = [undefined, Buffer.alloc(0)];
    arrived.resolve();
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
