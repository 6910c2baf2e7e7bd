/** The demo's script: a surveyor starts leads, who each start scouts. Like a model, it knows only what it is sent. */
import { setTimeout as sleep } from "node:timers/promises";
import { type ScriptedModel, type ScriptedReply, type ScriptedRequest, scriptedModel } from "../../testing/index.ts";
import { entriesIn, findingOf, findingsHeard, report, TOP } from "./findings.ts";

const MOST_LEADS = 3;
const SCOUTS_A_LEAD = 5;

export const SURVEYOR = {
  id: "survey",
  name: "Survey",
  description: "Surveys a folder, on a scripted model.",
  system_prompt: "You are the surveyor.",
  tools: ["list_directory", "read_file", "create_agent"],
  conversation: "fresh" as const,
};

const call = (name: string, input: object) => ({ name, input });
const quoted = (paths: string[]) => paths.map((path) => JSON.stringify(path)).join(", ");

function child(role: string, task: string, paths: string[], tools: string[]) {
  return call("create_agent", { system_prompt: `You are a ${role}.`, prompt: `${task} ${quoted(paths)}`, tools });
}

/** The folders that the task names. */
function pathsIn({ heard }: ScriptedRequest): string[] {
  return JSON.parse(`[${/^(?:Survey|Count) (".*")$/m.exec(heard)?.[1] ?? ""}]`);
}

function surveyor(request: ScriptedRequest): ScriptedReply {
  const { turn, results, messages } = request;
  if (turn === 0) return { text: "I will see what is here first.", calls: [call("list_directory", {})] };
  const { entries, isCut } = entriesIn(results[0] ?? "");
  const folders = entries.filter((entry) => entry.endsWith("/"));
  const visibleFirst = folders.toSorted((a, b) => Number(a.startsWith(".")) - Number(b.startsWith(".")));
  const areas = [TOP, ...visibleFirst].slice(0, MOST_LEADS * SCOUTS_A_LEAD);
  const readme = entries.find((entry) => /^readme(\.\w+)?$/i.test(entry));

  if (turn === 1) {
    const size = Math.ceil(areas.length / Math.min(MOST_LEADS, Math.ceil(areas.length / 2)));
    const shares = Map.groupBy(areas, (_, index) => Math.floor(index / size));
    const leads = [...shares.values()].map((share) =>
      child("lead", "Survey", share, ["list_directory", "create_agent"]),
    );
    const reading = readme ? [call("read_file", { path: readme, limit: 20 })] : [];
    return { text: "I will share the folders out among leads.", calls: [...leads, ...reading] };
  }
  const findings = findingsHeard(request);
  if (findings.length < areas.length) return "I am waiting for the leads.";
  const read = messages.find((message) => message.role === "tool" && message.name === "read_file" && !message.isError);
  const title = /^\d+\t#+ +(.+)$/m.exec(read?.text ?? "")?.[1];
  return report(findings, { title, unvisited: folders.length + 1 - areas.length, isCut });
}

function lead(request: ScriptedRequest): ScriptedReply {
  const paths = pathsIn(request);
  const scouts = paths.map((path) => child("scout", "Count", [path], ["list_directory"]));
  if (request.turn === 0) return { text: "I will send a scout to each.", calls: scouts };
  const findings = findingsHeard(request);
  if (findings.length < paths.length) return "I am waiting for the scouts.";
  return findings.map(({ line }) => line).join("\n");
}

function scout(request: ScriptedRequest): ScriptedReply {
  const [path = TOP] = pathsIn(request);
  const listing = request.messages.find((message) => message.role === "tool");
  // To the tools, a path that begins with ~ is in the user's home.
  const input = { path: path.replace(/^~/, "./~"), depth: path === TOP ? 1 : 100 };
  if (!listing) return { calls: [call("list_directory", input)] };
  return findingOf(path, listing.isError ? undefined : listing.text);
}

export function surveyModel({ isPaced }: { isPaced: boolean }): ScriptedModel {
  return scriptedModel(
    async (request) => {
      const { system, signal } = request;
      const role = system.includes("You are a scout.") ? scout : system.includes("You are a lead.") ? lead : surveyor;
      const reply = role(request);
      const isIdle = typeof reply === "string" && reply.startsWith("I am waiting");
      if (isPaced)
        await sleep(isIdle ? 150 : 600 + Math.random() * (role === scout ? 1500 : 400), undefined, { signal });
      return reply;
    },
    { record: false },
  );
}
