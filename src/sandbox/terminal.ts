/**
 * Reduces a program's output to what a terminal would be left showing: no colours, and only the last frame of a
 * progress bar. It is no terminal emulator, since those wrap long lines and turn tabs into spaces.
 */
import { StringDecoder } from "node:string_decoder";
import type { Output } from "./output.ts";

/** How far up the cursor can go, and how much text is held for it to change. */
const MOST_ROWS = 200;
const MOST_HELD = 64 * 1024;
/** How far right the cursor can jump. */
const WIDTH = 500;

// The sequences of ECMA-48: one with parameters, a string such as a title or a link, and a short one.
const CSI = String.raw`\x1b\[([0-?]{0,64})[ -/]{0,4}([@-~])`;
const STRING = String.raw`\x1b[\]P_][^\x07\x1b\n]{0,4096}(?:\x07|\x1b\\)`;
const SHORT = String.raw`\x1b[ -/]{0,4}[0-~]`;
const CONTROL = new RegExp(String.raw`${CSI}|${STRING}|${SHORT}|[\r\x07\x08\x0e\x0f\x1b]`, "g");
// biome-ignore lint/suspicious/noControlCharactersInRegex: it finds a sequence that a chunk ends in the middle of
const UNFINISHED = /\x1b(?:(?:\[[0-?]{0,64})?[ -/]{0,4}|[\]P_][^\x07\x1b\n]{0,4096}\x1b?)$/;

/** Cleans text that is already whole, such as a script's standard error. */
export function cleanOutput(text: string): string {
  const parts: string[] = [];
  const screen = createScreen((part) => parts.push(part));
  screen.write(text);
  screen.end();
  return parts.join("");
}

/** Cleans a stream on its way into `output`, so that frames do not count toward its size. */
export function cleaning(output: Output): Output {
  const decoder = new StringDecoder();
  const screen = createScreen((part) => output.add(Buffer.from(part)));
  return {
    add: (chunk) => screen.write(decoder.write(chunk)),
    read() {
      screen.write(decoder.end());
      screen.end();
      return output.read();
    },
  };
}

/** Calls `emit` with text once the cursor can no longer reach it. */
function createScreen(emit: (text: string) => void): { write(text: string): void; end(): void } {
  let lines = [""];
  let row = 0;
  let column = 0;
  let saved = { row, column };
  let unfinished = "";

  function print(text: string): void {
    const parts = text.split("\n");
    for (const [index, part] of parts.entries()) {
      if (index > 0 && row === lines.length - 1) {
        lines = lines.concat(parts.slice(index));
        row = lines.length - 1;
        column = lines[row]?.length ?? 0;
        return;
      }
      if (index > 0) moveTo(row + 1, 0);
      if (!part) continue;
      // Text at the start of a line is a new frame, and the end of a longer one would only garble it.
      const line = column === 0 ? "" : (lines[row] ?? "");
      lines[row] =
        column === line.length
          ? line + part
          : line.slice(0, column).padEnd(column) + part + line.slice(column + part.length);
      column += part.length;
    }
  }

  function moveTo(toRow: number, toColumn: number): void {
    row = Math.max(0, Math.min(toRow, lines.length - 1));
    column = Math.max(0, Math.min(toColumn, Math.max(lines[row]?.length ?? 0, WIDTH)));
  }

  function eraseInLine(mode: number): void {
    const line = lines[row] ?? "";
    if (mode === 0) lines[row] = line.slice(0, column);
    else lines[row] = mode === 1 && line.length > column + 1 ? " ".repeat(column + 1) + line.slice(column + 1) : "";
  }

  /** Clearing the whole screen is ignored, as what was printed before it may matter. */
  function obey(command: string, parameter: number): void {
    const count = parameter || 1;
    if (command === "\r") moveTo(row, 0);
    else if (command === "\b" || command === "D") moveTo(row, column - count);
    else if (command === "C") moveTo(row, column + count);
    else if (command === "G") moveTo(row, count - 1);
    else if (command === "A") moveTo(row - count, column);
    else if (command === "B") moveTo(row + count, column);
    else if (command === "F") moveTo(row - count, 0);
    else if (command === "E") moveTo(row + count, 0);
    else if (command === "\x1b7" || command === "s") saved = { row, column };
    else if (command === "\x1b8" || command === "u") moveTo(saved.row, saved.column);
    else if (command === "K") eraseInLine(parameter);
    else if (command === "J" && parameter === 0) {
      lines.length = row + 1;
      eraseInLine(0);
    }
  }

  function scroll(): void {
    let first = lines.length;
    for (let held = 0; first > 0 && lines.length - first < MOST_ROWS; first--) {
      held += lines[first - 1]?.length ?? 0;
      if (held > MOST_HELD) break;
    }
    if (first === 0) return;
    const isAll = first === lines.length;
    emit(lines.splice(0, first).join("\n") + (isAll ? "" : "\n"));
    if (isAll) lines = [""];
    moveTo(row - first, isAll ? 0 : column);
    saved.row -= first;
  }

  return {
    write(chunk) {
      const whole = unfinished + chunk;
      unfinished = UNFINISHED.exec(whole)?.[0] ?? "";
      const text = whole.slice(0, whole.length - unfinished.length).replaceAll("\r\n", "\n");
      let end = 0;
      for (const match of text.matchAll(CONTROL)) {
        const [sequence, parameters = "", command = sequence] = match;
        if (match.index > end) print(text.slice(end, match.index));
        obey(command, Number.parseInt(parameters, 10) || 0);
        end = match.index + sequence.length;
      }
      print(text.slice(end));
      scroll();
    },
    end: () => emit(lines.join("\n")),
  };
}
