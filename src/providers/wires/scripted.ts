import { readFile } from "node:fs/promises";
import { AtnError, messageOf } from "../../core/errors.ts";
import { parseScript } from "../../testing/script-file.ts";
import { scriptedModel } from "../../testing/scripted-model.ts";
import type { OpenWire } from "./wire.ts";

/** Reads its file at every call, so that an edit needs no restart. */
export const open: OpenWire = async ({ entry: { name, file = "" } }) => {
  let known: { source: string; model: ReturnType<typeof scriptedModel> } | undefined;
  return {
    imagesInResults: true,
    takesDocuments: true,
    async stream(options) {
      const bytes = await readFile(file).catch((error) => {
        throw new AtnError("invalid", `cannot read providers.${name}.file: ${messageOf(error)}`);
      });
      const source = new TextDecoder().decode(bytes);
      if (known?.source !== source)
        known = { source, model: scriptedModel(parseScript(source, file), { record: false }) };
      return known.model.doStream(options);
    },
  };
};
