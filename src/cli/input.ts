/** What is typed on the command line, or piped to it. */
import { AtnError } from "../core/errors.ts";
import { checkSize } from "../core/message-size.ts";
import type { Cli } from "./cli.ts";
import { unless } from "./signals.ts";
import { dim } from "./terminal/text.ts";

export function wholeNumber(name: string, given: string, least?: number, most?: number): number;
export function wholeNumber(name: string, given?: string, least?: number, most?: number): number | undefined;
export function wholeNumber(name: string, given?: string, least = 1, most = Number.MAX_SAFE_INTEGER) {
  if (given === undefined) return undefined;
  if (/^\d+$/.test(given) && Number(given) >= least && Number(given) <= most) return Number(given);
  const range = most === Number.MAX_SAFE_INTEGER ? `from ${least} up` : `from ${least} to ${most}`;
  throw new AtnError("invalid", `${name} must be a whole number ${range}, and "${given}" is not.`);
}

export function portIn(given: string | undefined): number | undefined {
  return wholeNumber("--port", given, 0, 65_535);
}

export async function readStdin({ out, signal }: Cli): Promise<string> {
  if (process.stdin.isTTY) out.say(dim("Type or paste it, then press Ctrl-D on a line of its own."));
  const read = async () => {
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of process.stdin) {
      size += chunk.length;
      checkSize("Standard input", size);
      chunks.push(chunk);
    }
    return new TextDecoder().decode(Buffer.concat(chunks));
  };
  const text = await unless(signal, read());
  if (!text.trim()) throw new AtnError("invalid", "Standard input is empty.");
  return text.trimEnd();
}

/** The words of a message, quoted or not. A last word of `-` stands for standard input. */
export async function messageIn(cli: Cli, words: string[]): Promise<{ typed: string; piped?: string }> {
  if (words.at(-1) !== "-") return { typed: words.join(" ") };
  return { typed: words.slice(0, -1).join(" "), piped: await readStdin(cli) };
}
