import { z } from "zod";
import { titleOf } from "../core/lifecycle.ts";
import * as outline from "../store/outline.ts";
import { defineOperation, ownerOnly, pageSize } from "./operation.ts";

/** Ids as a query string carries them. */
export const IdList = z
  .string()
  .regex(/^[A-Za-z0-9_.@-]+(,[A-Za-z0-9_.@-]+){0,199}$/, "expected up to 200 ids, with commas between them");

export const getOutline = defineOperation({
  description:
    "List agents briefly, in the order of their creation, for drawing a tree. `activity` counts the model calls, " +
    "tool calls and steps of an agent's latest execution.",
  input: z.strictObject({
    ids: IdList.optional().describe("List only these agents, with commas between their ids. An unknown id is skipped"),
    after: z.number().int().min(0).default(0).describe("The last `seq` on the previous page"),
    limit: pageSize(1000),
  }),
  route: "GET /outline",
  access: "read",
  allowed: ownerOnly,
  async run(tx, _, { ids, after, limit }) {
    const found = await (ids ? outline.named(tx, ids.split(",")) : outline.page(tx, after, limit));
    return found.map(({ spec, ancestors, has_file, ...rest }) => ({
      ...rest,
      title: titleOf({ id: rest.id, spec, one_shot: rest.one_shot }),
      is_file_gone: rest.file !== null && !has_file,
      depth: ancestors.length + 1,
    }));
  },
});
