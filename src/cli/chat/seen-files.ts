/** The files whose whole text a transcript shows, so that a `write_file` over one can be shown as a diff. */
import { normalize } from "node:path";
import type { ToolResult } from "../../core/conversation.ts";
import { type CallItem, fieldsOf } from "./items.ts";

export function createSeenFiles() {
  const texts = new Map<string, string>();
  return {
    /** Takes in a call's result, and returns the text that its file had before, if that is known. */
    after({ name, input }: CallItem, result: ToolResult): string | undefined {
      const { path, content, old_string, new_string } = fieldsOf(input);
      if (typeof path !== "string" || result.is_error) return undefined;
      const key = normalize(path);
      const before = texts.get(key);
      if (name === "write_file") texts.set(key, String(content));
      if (name === "edit_file" && before !== undefined)
        texts.set(key, before.split(String(old_string)).join(String(new_string)));
      if (name === "read_file") {
        const isWhole = result.text.split("\n").every((line, index) => line.startsWith(`${index + 1}\t`));
        if (isWhole) texts.set(key, `${result.text.replace(/^\d+\t/gm, "")}\n`);
      }
      return before;
    },
  };
}
