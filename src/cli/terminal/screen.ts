/**
 * The foot of a terminal, drawn again and again beneath text that stays. pi-tui's screens would not do for a run: they
 * take standard output and the keyboard, and clear the scrollback when the window is resized.
 */
import { fit, type Text, widthOf } from "./text.ts";

const FRAME_MS = 80;

export interface Frame {
  lines: Text[];
  /** Where the cursor rests. Without this, on a new line at the end. */
  cursor?: { row: number; column: number } | undefined;
}

export type Drawing = (width: number, height: number) => Frame;

export interface Screen {
  /** Sets what is drawn, or with nothing, takes it away. */
  show(drawing?: Drawing): void;
  /** Draws again soon. Many calls make one frame. */
  refresh(): void;
  /** Takes the drawing away while `write` writes whole lines, and puts it back beneath them. */
  above(write: () => void): void;
}

type Terminal = Pick<NodeJS.WriteStream, "write" | "columns" | "rows" | "on">;

export function createScreen(terminal: Terminal, paint: (text: Text) => string): Screen {
  let drawing: Drawing | undefined;
  let timer: NodeJS.Timeout | undefined;
  /** What is on the terminal: its bytes, the widths of the lines above the cursor, and the cursor's column. */
  let drawn: { bytes: string; above: number[]; column: number } | undefined;

  function erasure(): string {
    if (!drawn) return "";
    // A window that was made narrower has wrapped the lines anew.
    const columns = terminal.columns || 80;
    const rows = drawn.above.reduce((sum, width) => sum + Math.max(1, Math.ceil(width / columns)), 0);
    const up = rows + Math.floor(drawn.column / columns);
    drawn = undefined;
    // Some terminals take "erase below" from their top corner for "clear", and keep a copy in the scrollback.
    return `\r${up ? `\x1b[${up}A` : ""}\x1b[2K \x1b[J\r`;
  }

  function draw(): void {
    clearTimeout(timer);
    timer = undefined;
    if (!drawing) return void (drawn && terminal.write(erasure()));
    // The last column is left empty, since terminals differ on when a full line wraps.
    const [width, height] = [(terminal.columns || 80) - 1, Math.max((terminal.rows || 24) - 1, 1)];
    const frame = drawing(width, height);
    const hidden = Math.max(frame.lines.length - height, 0);
    const lines = frame.lines.slice(hidden).map((line) => fit(line, width));
    if (!frame.cursor) lines.push([]);
    const row = frame.cursor ? Math.max(frame.cursor.row - hidden, 0) : lines.length - 1;
    const column = frame.cursor?.column ?? 0;
    const up = lines.length - 1 - row;
    const bytes = `${lines.map(paint).join("\n")}${up ? `\x1b[${up}A` : ""}\x1b[${column + 1}G`;
    if (bytes === drawn?.bytes) return;
    terminal.write(erasure() + bytes);
    drawn = { bytes, above: lines.slice(0, row).map(widthOf), column };
  }

  function refresh(): void {
    timer ??= setTimeout(draw, FRAME_MS).unref();
  }

  terminal.on("resize", refresh);
  return {
    refresh,
    show(next) {
      drawing = next;
      draw();
    },
    above(write) {
      if (drawn) terminal.write(erasure());
      write();
      draw();
    },
  };
}
