/** Finds hosts and links in text. */

/** More than anybody types. */
const MOST_CHARS = 100_000;
const ADDRESS = /https?:\/\/[^\s<>"'`\\]+/gi;
const BARE_NAME = /(?<![\w@./\\-])(?:[a-z0-9][a-z0-9-]{0,62}\.){1,10}[a-z]{2,24}(?![\w@(-]|\.\w)/gi;
/** `README.md` and `setup.py` are good domain names, which anybody could own. */
const FILE_NAME =
  /^(?!www\.).*\.(md|py|rs|sh|pl|pm|ps|so|cc|tf|ml|mk|am|ac|in|sv|st|zip|mov|java|js|ts|json|txt|ya?ml)$/;

const COMMAND_TEXT = "\n<command-text>\n";

/** Marks the end of a message as the text of a skill or a command file. The owner ran it, but did not write it. */
export function quoteCommand(text: string): string {
  return `${COMMAND_TEXT}${text}\n</command-text>`;
}

/** The hosts of the addresses in a text, and the domain names that stand alone in it. A command's text names none. */
export function hostsNamedIn(text: string): string[] {
  const [start = ""] = text.slice(0, MOST_CHARS).split(COMMAND_TEXT);
  const ofAddresses = addressesIn(start).map(({ hostname }) => hostname);
  const bare = start.replace(ADDRESS, " ").toLowerCase().match(BARE_NAME) ?? [];
  return [...new Set([...ofAddresses, ...bare.filter((name) => !FILE_NAME.test(name))])];
}

function addressesIn(text: string): URL[] {
  // Punctuation at the end may or may not belong to an address.
  const forms = (found: string) => [found.replace(/[.,;:!?*_\])}]+$/, ""), found.replace(/\](?!.*\[).*$/, ""), found];
  return (text.match(ADDRESS) ?? []).flatMap(forms).flatMap((form) => URL.parse(form) ?? []);
}

/** The links in a page's text, where an anchor's address follows it in brackets. */
export function linksIn(text: string, base: string): string[] {
  const relative = [...text.matchAll(/ \[([^\s[\]]{1,2000})\]|\]\(([^\s()]{1,2000})\)/g)];
  const found = [...addressesIn(text), ...relative.flatMap(([, a, b]) => URL.parse(a ?? b ?? "", base) ?? [])];
  return [...new Set(found.map(withoutFragment))];
}

export function withoutFragment({ href }: URL): string {
  return href.replace(/#.*/s, "");
}

/** `example.com` and `www.example.com` are one site. */
export function isSameSite(a: string, b: string): boolean {
  const bare = (host: string) => host.replace(/^www\.|\.$/g, "");
  return bare(a) === bare(b);
}
