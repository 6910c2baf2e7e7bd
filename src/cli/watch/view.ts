/** The live tree on the screen. The keyboard is taken only while there is a question, so a run can go in the background. */
import type { Cli } from "../cli.ts";
import { type Keyboard, openKeyboard } from "../terminal/keyboard.ts";
import type { Drawing, Frame } from "../terminal/screen.ts";
import type { Text } from "../terminal/text.ts";
import { drawTree } from "./draw.ts";
import type { Watch } from "./watch.ts";

export interface View {
  /** Leaves the tree as it stands above whatever is printed next, and starts an empty one. */
  freeze(): void;
  close(): void;
}

function withTyping(above: Text[], typed: Frame | undefined): Frame {
  const cursor = typed?.cursor && { ...typed.cursor, row: typed.cursor.row + above.length };
  return { lines: [...above, ...(typed?.lines ?? [])], cursor };
}

export function showTree({ out, isInteractive }: Cli, { tree, questions }: Watch): View {
  const { screen } = out;
  if (!screen) return { freeze() {}, close() {} };
  const since = Date.now();
  let keyboard: Keyboard | undefined;

  const typist = {
    onLine: (line: string) => void questions.answer(line),
    onInterrupt: () => void process.emit("SIGINT"),
    onEnd: () => questions.decline(),
    onKey: () => screen.show(drawing),
  };

  function holdKeyboard(isNeeded: boolean): void {
    if (isNeeded && screen) keyboard ??= openKeyboard(screen, typist);
    if (isNeeded) return;
    keyboard?.close();
    keyboard = undefined;
  }

  const drawing: Drawing = (width, height) => {
    holdKeyboard(isInteractive && questions.size > 0);
    const typed = keyboard?.frame(width);
    const prompt = questions.prompt();
    const room = height - 1 - questions.rows - prompt.length - (typed?.lines.length ?? 0);
    return withTyping([...drawTree(tree.roots, { width, height: room, now: Date.now(), since }), ...prompt], typed);
  };

  const clock = setInterval(screen.refresh, 500).unref();
  screen.show(drawing);
  return {
    freeze() {
      const { columns, rows } = process.stderr;
      const window = { width: (columns || 80) - 1, height: (rows || 24) - 2, now: Date.now(), since };
      const lines = drawTree(tree.roots, window);
      tree.clear();
      if (lines.length) out.say(...lines, "");
    },
    close() {
      clearInterval(clock);
      holdKeyboard(false);
      screen.show();
    },
  };
}
