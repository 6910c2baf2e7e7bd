import { z } from "zod";
import { AtnError } from "../core/errors.ts";
import * as attachments from "../store/attachments.ts";
import { defineOperation, Label, ownerOnly } from "./operation.ts";

export const getAttachment = defineOperation({
  description:
    "Read an attachment in base64, as ATN kept it: text is UTF-8, an image may be scaled down, and a long PDF is its text.",
  input: z.strictObject({ hash: Label.describe("The attachment's `hash`, from its message") }),
  route: "GET /attachments/:hash",
  access: "read",
  allowed: ownerOnly,
  async run(tx, _, { hash }) {
    const content = await attachments.contentOf(tx, hash);
    if (!content) throw new AtnError("missing", `There is no attachment "${hash}".`);
    return { data: content.base64 ?? Buffer.from(content.text ?? "").toString("base64") };
  },
});
