/** A file's byte order mark names its encoding, and a file without one is UTF-8. Nothing is guessed. */
import { getBOMEncoding, legacyHookDecode, TextDecoder } from "@exodus/bytes/encoding-lite.js";
import { utf16fromStringLoose } from "@exodus/bytes/utf16.js";
import { AtnError } from "../core/errors.ts";
import type { Head } from "./files.ts";

/** Text to show: without the byte order mark, and with U+FFFD for bytes that are not valid. */
export const decode: (bytes: Uint8Array) => string = legacyHookDecode;

/** Decodes piece by piece a file that begins with `start`. */
export function decoderFor(start: Uint8Array): InstanceType<typeof TextDecoder> {
  return new TextDecoder(getBOMEncoding(start) ?? "utf-8");
}

/** Git's test, a NUL near the start, but on characters, since UTF-16 is full of zero bytes. */
export function isBinary(bytes: Uint8Array): boolean {
  return decode(bytes.subarray(0, 8000)).includes("\0");
}

/** Latin-1 has bytes that are not valid, and a log has control characters, but only binary data has both. */
export function isText(text: string): boolean {
  if (text.includes("\0")) return false;
  return !(text.includes("\uFFFD") && /(?![\s\u0080-\u009f])\p{Cc}/u.test(text.replaceAll("\x1b", "")));
}

export interface TextFile {
  /** Without the byte order mark. Where the encoding is unknown, each character stands for one byte. */
  text: string;
  /** Throws unless the file's encoding can hold this new text. */
  requireFits(added: string): void;
  /** The bytes for a text, in the file's encoding and after its byte order mark. */
  encode(text: string): Uint8Array;
}

/** Decodes a file so that it can be written back without loss. */
export function decodeForChange({ bytes, cut }: Head, path: string): TextFile {
  const marked = getBOMEncoding(bytes);
  const encoding = marked ?? "utf-8";
  let text: string;
  try {
    text = new TextDecoder(encoding, { fatal: true }).decode(bytes, { stream: cut });
  } catch {
    if (encoding === "utf-8") return inUnknownEncoding(bytes, Boolean(marked), path);
    throw new AtnError("invalid", `${path} is damaged UTF-16, so a change could lose text. Change it with bash.`);
  }
  const mark = marked ? "\uFEFF" : "";
  return {
    text,
    requireFits() {},
    encode(changed) {
      if (encoding === "utf-8") return Buffer.from(mark + changed);
      if (encoding === "utf-16le") return utf16fromStringLoose(mark + changed, "uint8-le");
      return utf16fromStringLoose(mark + changed, "uint8-be");
    },
  };
}

/** Latin-1, Shift JIS and the like cannot be told apart, but all of them share ASCII. */
function inUnknownEncoding(bytes: Buffer, isMarked: boolean, path: string): TextFile {
  const mark = isMarked ? "\xef\xbb\xbf" : "";
  return {
    text: bytes.toString("latin1", mark.length),
    requireFits(added) {
      if (!/\P{ASCII}/u.test(added)) return;
      throw new AtnError(
        "refused",
        `${path} is not UTF-8, so writing anything but ASCII would corrupt it. Nothing was changed. Use edit_file on ` +
          "the text beside each \uFFFD, or convert the file with iconv, change it, and convert it back.",
      );
    },
    encode: (changed) => Buffer.from(mark + changed, "latin1"),
  };
}
