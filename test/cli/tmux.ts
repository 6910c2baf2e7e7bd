import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { MAIN, type setUp, until, untilTaken } from "./support.ts";

let terminals = 0;

/** Runs the command in a terminal. */
export function inTerminal({ root, dir, env }: ReturnType<typeof setUp>, command: string, [columns, rows] = [80, 24]) {
  const socket = join(root, `tmux-${++terminals}`);
  const tmux = (...args: string[]) =>
    execFileSync("tmux", ["-u", "-f", "/dev/null", "-S", socket, ...args], {
      ...{ cwd: dir, encoding: "utf8" },
      env: { ...env, LANG: "C.UTF-8", SHELL: "/bin/sh" },
    });
  // The screen outlasts the command, whatever keys are still on their way to it.
  const hold = `trap '' INT; stty -echo; echo "status $status"; exec tail -f /dev/null`;
  const line = `trap : INT; '${process.execPath}' '${MAIN}' ${command}; status=$?; ${hold}`;
  tmux("new-session", "-d", "-x", String(columns), "-y", String(rows), line);
  onTestFinished(() => void tmux("kill-session"));
  const screen = (...flags: string[]) => tmux("capture-pane", "-p", "-S", "-200", ...flags).trimEnd();
  const press = (...keys: string[]) => tmux("send-keys", ...keys);
  return {
    ...{ tmux, screen, press },
    shows: (pattern: RegExp) => until(() => expect(screen()).toMatch(pattern)),
    /** An answer that comes before its question could be read is ignored, so it is given until it is taken. */
    answer: (text: string, taken: RegExp) =>
      untilTaken(() => {
        if (/Allow approval.*\n.*\n›$/.test(screen()) && !taken.test(screen())) press(text, "Enter");
        expect(screen()).toMatch(taken);
      }),
  };
}
