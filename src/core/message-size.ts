import { AtnError } from "./errors.ts";

/** As much as GitHub delivers, and room for a script's 16 MiB as JSON. It holds for a request and standard input too. */
export const MESSAGE_BYTES = 25 * 1024 * 1024;

/** As base64, this much fits in one request. */
export const ATTACHED = { bytes: 18 * 1024 * 1024, count: 20 };

export function checkAttached(count: number, bytes: number): void {
  if (count <= ATTACHED.count && bytes <= ATTACHED.bytes) return;
  throw new AtnError(
    "too_large",
    "A message may have up to 20 attachments, of 18 MiB in all. Send a larger file's path.",
  );
}

export function checkSize(what: string, bytes: number): void {
  if (bytes <= MESSAGE_BYTES) return;
  throw new AtnError("too_large", `${what} may hold up to 25 MiB. Put the rest in a file, and send its path.`);
}
