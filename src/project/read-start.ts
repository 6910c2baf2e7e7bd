import { readHead } from "../tools/files.ts";

/** The start of a text file, in the encoding that its byte order mark names. */
export async function readStart(file: string, mostBytes: number): Promise<{ text: string; cut: boolean }> {
  const { bytes, cut } = readHead(file, mostBytes, "it");
  const { decoderFor } = await import("../tools/encoding.ts");
  return { text: decoderFor(bytes).decode(bytes, { stream: cut }), cut };
}
