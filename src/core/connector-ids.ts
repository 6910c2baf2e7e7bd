import { isToolName, setsOf } from "./toolsets.ts";

/** Why a project cannot give a connector this id. A `tools` list holds ids beside tools, so one could pass for the other. */
export function clashOf(id: string, configured: string[]): string | undefined {
  // A project cannot take a tool away, even one that gives way to a connector of the owner's.
  if (isToolName(id) || setsOf(id).length || /^(mcp|pipeline)_/.test(id)) return "its name is a tool's";
  if (configured.includes(id)) return "your config has a connector of that name, which is used instead";
  const asInTools = (name: string) => name.replace(/[^\w-]/g, "_");
  const other = configured.find((own) => `${asInTools(id)}_`.startsWith(`${asInTools(own)}_`));
  return other && `its tools would be named like those of your connector ${other}`;
}
