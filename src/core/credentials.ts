/** How a credential is told from an ordinary setting. */
import { unescape as percentDecode } from "node:querystring";

export const SECRET_NAME =
  /key|token|secret|passw|(^|_)(pass|pwd|pat|dsn)($|_)|credential|auth(?!or$|or_)|cookie|signature/i;

/** The password in an address, and whatever its query names as a secret. */
export function credentialsIn(text: string | undefined): string[] {
  const url = URL.parse(text ?? "");
  if (!url) return [];
  const inQuery = [...url.searchParams].flatMap(([name, value]) => (SECRET_NAME.test(name) ? [value] : []));
  return [url.password, percentDecode(url.password), ...inQuery].filter(Boolean);
}
