/** The two files of a systemd service, as text. Each setting of a unit has its own rules for escaping. */
import { AtnError } from "../core/errors.ts";

export interface Service {
  /** The program, then its arguments. */
  command: [string, ...string[]];
  home: string;
  environmentFile: string;
}

const withoutSpecifiers = (text: string) => text.replaceAll("%", "%%");
const quoted = (text: string) => `"${withoutSpecifiers(text).replace(/["\\]/g, "\\$&")}"`;

export function unitOf({ command: [program, ...args], home, environmentFile }: Service): string {
  const broken = [program, ...args, home].find((text) => /\p{Cc}/u.test(text));
  if (broken)
    throw new AtnError("invalid", `A unit cannot hold ${JSON.stringify(broken)}: it has a control character.`);
  if (/["'\\]/.test(program))
    throw new AtnError("invalid", `systemd cannot run ${program}: its path has a quote or a backslash. Move Node.`);
  // systemd expands variables in the arguments only, and reads the name of an environment file as a glob.
  const words = [program, ...args.map((each) => each.replaceAll("$", () => "$$"))];
  const glob = environmentFile.replace(/[*?[\\]/g, "\\$&");
  return `# Written by \`atn service install\`. Put your own settings in a drop-in, with \`systemctl --user edit\`.
[Unit]
Description=ATN

[Service]
ExecStart=${words.map(quoted).join(" ")}
Environment=${quoted(`ATN_HOME=${home}`)}
EnvironmentFile=${withoutSpecifiers(glob)}
Restart=on-failure
RestartSec=5
# SIGTERM goes to ATN alone, so that it can tell a script that was cut off from one that failed.
KillMode=mixed
# An agent's command that runs out of memory must not stop the daemon.
OOMPolicy=continue

[Install]
WantedBy=default.target
`;
}

/** A whole assignment, whose quoted value may span lines. */
const ASSIGNMENT = /^[ \t]*(\w+)[ \t]*=[ \t]*(?:"(?:[^"\\]|\\[\s\S])*"|'[^']*')?(?:\\\r?\n|[^\n])*\n?/gm;

/** Sets variables in the text of an environment file, and keeps all its other lines. */
export function withVariables(text: string, variables: Map<string, string>): string {
  const kept = text.replace(/^\uFEFF/, "").replace(ASSIGNMENT, (line, name) => (variables.has(name) ? "" : line));
  const lines = [...variables].map(([name, value]) => `${name}="${value.replace(/["\\$`]/g, "\\$&")}"\n`);
  return [kept.replace(/[^\n]$/, "$&\n"), ...lines].join("");
}

export function namesIn(text: string): string[] {
  return [...text.matchAll(ASSIGNMENT)].map(([, name = ""]) => name);
}
