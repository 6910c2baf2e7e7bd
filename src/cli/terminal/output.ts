/** The one way out of a command: results to standard output, and all else to standard error. */
import type { Environment } from "../../core/config.ts";
import type { Secrets } from "../../core/secrets.ts";
import { createScreen, type Screen } from "./screen.ts";
import { paint, type Text } from "./text.ts";

export interface Output {
  json: boolean;
  /** Of standard output; infinite in a pipe, where nothing is cut or wrapped. */
  readonly width: number;
  /** There is one if standard error is a terminal. */
  screen: Screen | undefined;
  /** The command's result, as JSON or as lines. A line that is `false` or nullish is left out. */
  print(value: unknown, lines: Text[]): void;
  /** More of a result that is a list. As JSON, all of these together are one array. */
  printMore(items: unknown[], lines: Text[]): Promise<void>;
  /** As `print`, for the one secret that is the user's to see. */
  printLink(value: unknown, link: string): void;
  /** With `--json`, the result, unless there is one already. */
  printError(value: unknown): void;
  /** Progress and notes. Lines that come together are written together. */
  say(...lines: Text[]): void;
  /** Has `take` hear all that is said from now on. What it returns true for is not written. */
  divert(take?: (lines: Text[]) => boolean): void;
  /** Masks these in all that follows. */
  hide(secrets: Secrets): void;
  finish(): void;
  drained(): Promise<void>;
}

interface Streams {
  json: boolean;
  env: Environment;
  stdout: NodeJS.WriteStream;
  stderr: NodeJS.WriteStream;
}

/** JSON itself escapes only the first 32 control characters. */
export function toJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, null, indent).replace(
    /[\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

const flushed = (stream: NodeJS.WriteStream) => new Promise<void>((resolve) => stream.write("", () => resolve()));

export function createOutput({ json, env, stdout, stderr }: Streams): Output {
  let secrets: Secrets | undefined;
  let state: "silent" | "empty list" | "list" | "done" = "silent";
  let notes = "";
  let take: ((lines: Text[]) => boolean) | undefined;

  const mask = <T>(value: T): T => secrets?.mask(value) ?? value;
  const isTerminal = (stream: NodeJS.WriteStream) => Boolean(stream.isTTY) && env.TERM !== "dumb";
  const painter = (stream: NodeJS.WriteStream) => (text: Text) =>
    paint(text, isTerminal(stream) && !env.NO_COLOR, mask);
  const screen = isTerminal(stderr) ? createScreen(stderr, painter(stderr)) : undefined;

  function textOf(lines: Text[], stream: NodeJS.WriteStream): string {
    const shown = lines.filter((line) => line || line === "");
    return shown.map((line) => `${painter(stream)(line)}\n`).join("");
  }

  function write(result = ""): void {
    const both = () => {
      if (notes) stderr.write(notes);
      if (result) stdout.write(result);
      notes = "";
    };
    if (notes || result) screen ? screen.above(both) : both();
  }

  return {
    json,
    screen,
    get width() {
      return stdout.isTTY ? stdout.columns || 80 : Number.POSITIVE_INFINITY;
    },
    print(value, lines) {
      state = "done";
      write(json ? `${toJson(mask(value), 2)}\n` : textOf(lines, stdout));
    },
    async printMore(items, lines) {
      // The comma comes first, so that each line is whole as soon as it is written.
      const lead = (index: number) => (index || state === "list" ? "," : "[");
      write(json ? items.map((item, at) => `${lead(at)}${toJson(mask(item))}\n`).join("") : textOf(lines, stdout));
      state = items.length || state === "list" ? "list" : "empty list";
      await flushed(stdout);
    },
    printLink(value, link) {
      state = "done";
      write(`${json ? toJson(value, 2) : paint(link)}\n`);
    },
    printError(value) {
      if (state === "silent" || state === "empty list") this.print(value, []);
    },
    say(...lines) {
      if (take?.(lines)) return;
      if (!notes) setImmediate(() => write());
      notes += textOf(lines, stderr);
    },
    divert(next) {
      write();
      take = next;
    },
    hide(known) {
      secrets = known;
    },
    finish() {
      screen?.show();
      write(json ? { list: "]\n", "empty list": "[]\n", silent: "", done: "" }[state] : "");
      state = "done";
    },
    async drained() {
      await Promise.all([stdout, stderr].map(flushed));
    },
  };
}
