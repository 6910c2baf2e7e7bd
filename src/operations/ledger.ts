/** The operations by which two homes share the owner's budgets, as an evaluation's home does with the owner's. */
import { z } from "zod";
import { DAY, HOUR } from "../core/budget.ts";
import { AtnError } from "../core/errors.ts";
import * as ledger from "../store/ledger.ts";
import { defineOperation, ownerOnly } from "./operation.ts";

/** The longest period of a budget. */
const MONTH = 31 * DAY;

const Count = z.number().int().min(0).max(1e12).default(0);
const Usd = z.number().min(0).max(1e9).default(0);

const Row = z.strictObject({
  hour: z.number().int().min(0).multipleOf(HOUR).describe("When the hour began, in milliseconds since 1970"),
  provider: z.string().min(1),
  model: z.string(),
  calls: Count,
  input: Count,
  cache_read: Count,
  cache_write: Count,
  output: Count,
  usd: Usd,
  unpriced: Count,
  unconfirmed_tokens: Count,
  unconfirmed_usd: Usd,
});

export const listSpend = defineOperation({
  description: "List the owner's spend of the last 31 days, by hour and model.",
  input: z.strictObject({}),
  route: "GET /spend",
  access: "read",
  allowed: ownerOnly,
  run: (tx) => ledger.list(tx, tx.now - MONTH),
});

export const recordSpend = defineOperation({
  description: "Count spend that was made outside this home against the owner's budgets. It cannot be taken back.",
  input: z.strictObject({ rows: z.array(Row).describe("The spend, in rows like those of list_spend") }),
  route: "POST /spend",
  access: "write",
  allowed: ownerOnly,
  async run(tx, _, { rows }) {
    // An hour's leeway is for a clock that runs ahead.
    const early = rows.findIndex(({ hour }) => hour > tx.now + HOUR);
    if (early >= 0)
      throw new AtnError("invalid", `rows[${early}].hour is in the future. Give it in milliseconds since 1970.`);
    for (const row of rows) await ledger.add(tx, row);
    return { recorded: rows.length };
  },
});
