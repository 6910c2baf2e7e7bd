/** What becomes of secrets on the way from a tool to a model, and of their masks on the way back. */

import type { Part, ToolCall } from "../../core/conversation.ts";
import { AtnError } from "../../core/errors.ts";
import { describe } from "../../core/render.ts";
import { MASK, MASKS, type Secrets, unmask } from "../../core/secrets.ts";
import { type Entry, isInput } from "../../core/transcript.ts";
import type { Workspace } from "../../sandbox/workspace.ts";
import { type EnvFiles, envFilesIn } from "../../tools/env-files.ts";

/** A mask without its tag, unless it reads as code does: `useEffect(f, [secret])`, `map[secret]`. */
const BARE = /(?<![\])(,]|(?<!\\)\w|, |\b(?:const|let|var|return) )\[secret\]/;

const MOST_WORKSPACES = 200;
/** By workspace, the least recently used first. One project's credentials mask nothing in another's work. */
const projects = new WeakMap<Secrets, Map<string, EnvFiles>>();

function envFilesOf(secrets: Secrets, root: string): EnvFiles {
  const byRoot = projects.get(secrets) ?? new Map<string, EnvFiles>();
  const found = byRoot.get(root) ?? envFilesIn(root, secrets.sibling());
  byRoot.delete(root);
  if (byRoot.size === MOST_WORKSPACES) byRoot.delete(byRoot.keys().next().value as string);
  projects.set(secrets, byRoot.set(root, found));
  return found;
}

export interface Masking {
  /** The workspace, which now learns from every `.env` file that is opened through it. */
  workspace: Workspace;
  /** Masks ATN's secrets and the project's, in what a call or script has given. */
  mask<T>(value: T): T;
  secretOf(mask: string): string | undefined;
  restore(text: string, file: string): string;
}

/** For one call. It looks at the workspace before and after, since a command may make a `.env` or delete one. */
export function maskingIn(secrets: Secrets, workspace: Workspace, hasSeenMask = () => false): Masking {
  const envFiles = envFilesOf(secrets, workspace.root);
  envFiles.survey();
  const noticing = (locate: Workspace["readable"]) => async (path: string) => {
    const file = await locate(path);
    envFiles.notice(path, file);
    return file;
  };
  const secretOf = (mask: string) => secrets.secretOf(mask) ?? envFiles.secrets.secretOf(mask);
  return {
    secretOf,
    workspace: { ...workspace, readable: noticing(workspace.readable), writable: noticing(workspace.writable) },
    mask(value) {
      envFiles.survey();
      return envFiles.secrets.mask(secrets.mask(value));
    },
    restore(text, file) {
      const isBare = BARE.test(text) && !file.includes(MASK);
      if (isBare && (hasSeenMask() || secrets.within(file) || envFiles.secrets.within(file))) {
        throw new AtnError("refused", holdsMask(MASK));
      }
      return unmask(text, (mask) => {
        if (file.includes(mask)) return mask;
        const secret = secretOf(mask);
        if (secret && file.includes(secret)) return secret;
        throw new AtnError("refused", holdsMask(mask));
      });
    },
  };
}

/** Once a model has been shown a mask, a bare `[secret]` from it is taken for one that it has shortened. */
export function showsMask(entries: Entry[]): boolean {
  return entries.some(({ body }) => isInput(body) && describe(body).search(MASKS) >= 0);
}

function holdsMask(mask: string): string {
  const advice =
    "It can be written back, exactly as you saw it, only to the file that it came from. In a command, load that file or name its variable.";
  return `${mask} stands for a secret that is hidden from you, so the call did not run. ${advice}`;
}

/** Why a call must not run, if the model has copied a mask into it. */
export function maskIn(input: unknown, entries: Entry[]): string | undefined {
  const text = JSON.stringify(input);
  const [mask = BARE.test(text) && showsMask(entries) ? MASK : undefined] = text.match(MASKS) ?? [];
  return mask && holdsMask(mask);
}

/** A secret that a model wrote out itself is stored masked. The call notes which, so that it still runs as written. */
export function withMasksNoted(part: Part, secrets: Secrets): Part {
  if (part.type !== "call" || !secrets.within(part.input)) return part;
  const masks = secrets.mask(part.input).match(MASKS) ?? [];
  return { ...part, masks: masks.filter((mask) => part.input.includes(secrets.secretOf(mask) ?? "\0")) };
}

export function asWritten(call: ToolCall, secrets: Secrets): ToolCall {
  const { masks, input } = call;
  return masks
    ? { ...call, input: unmask(input, (mask) => (masks.includes(mask) ? secrets.secretOf(mask) : mask)) }
    : call;
}
