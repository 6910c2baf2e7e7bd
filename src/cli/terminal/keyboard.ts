/** A line that is typed beneath a live tree. pi-tui edits it, and it is drawn with the rest. */
import { createRequire } from "node:module";
import type { Frame, Screen } from "./screen.ts";
import { cyan, widthOf } from "./text.ts";

export interface Typist {
  onLine(line: string): void;
  /** Ctrl-C, with nothing typed. */
  onInterrupt(): void;
  /** Ctrl-D, with nothing typed. */
  onEnd(): void;
  /** At each key, to draw at once. */
  onKey(): void;
}

export interface Keyboard {
  frame(width: number): Frame;
  close(): void;
}

export function openKeyboard(screen: Screen, typist: Typist): Keyboard {
  // It is slow to load, and most runs ask nothing.
  const tui: typeof import("@earendil-works/pi-tui") = createRequire(import.meta.url)("@earendil-works/pi-tui");
  const { stdin, stderr } = process;
  const keys = new tui.StdinBuffer();
  const input = Object.assign(new tui.Input({ prompt: "" }), { focused: true });
  const onData = (data: string) => keys.process(data);

  function take(on: boolean): void {
    stdin.setRawMode(on);
    // A paste is marked as one, so that its lines cannot answer questions.
    stderr.write(on ? "\x1b[?2004h" : "\x1b[?2004l");
  }

  function close(): void {
    process.off("exit", close);
    keys.destroy();
    stdin.off("data", onData).pause();
    take(false);
  }

  function suspend(): void {
    take(false);
    // The whole job, so that a launcher above stops too. This returns when the job is continued.
    process.kill(0, "SIGTSTP");
    take(true);
  }

  function onKey(key: string): void {
    const line = input.getValue();
    if (key === "\r" || key === "\n" || key === "\x03") input.setValue("");
    if (key === "\r" || key === "\n") typist.onLine(line);
    else if (key === "\x03" && !line) typist.onInterrupt();
    else if (key === "\x04" && !line) typist.onEnd();
    else if (key === "\x1a") screen.above(suspend);
    else input.handleInput(key);
    typist.onKey();
  }

  keys.on("data", onKey).on("paste", (text) => onKey(`\x1b[200~${text}\x1b[201~`));
  // After an error the terminal has gone, and SIGHUP follows.
  if (!stdin.listenerCount("error")) stdin.on("error", () => {});
  stdin.setEncoding("utf8").on("data", onData).resume();
  process.on("exit", close);
  take(true);

  return {
    close,
    frame(width) {
      const [before = "", after = ""] = (input.render(width - 2)[0] ?? "")
        .split(tui.CURSOR_MARKER)
        .map(tui.stripTerminalSequences);
      return { lines: [[cyan("› "), (before + after).trimEnd()]], cursor: { row: 0, column: 2 + widthOf(before) } };
    },
  };
}
