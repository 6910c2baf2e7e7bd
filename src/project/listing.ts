import { fitting } from "../tools/text.ts";

const LISTING_CHARS = 16_000;

/** A line for each, `- name: description`, and only the names of those that do not fit. */
export function listing(items: { name: string; description: string }[]): string | undefined {
  const described = items.map(({ name, description }) => `- ${name}: ${description}`);
  const lines = fitting(described, LISTING_CHARS);
  const others = items.slice(lines.length).map(({ name }) => name);
  if (others.length) lines.push(`[And ${others.length} more: ${fitting(others, LISTING_CHARS / 4).join(", ")}]`);
  return lines.join("\n") || undefined;
}
