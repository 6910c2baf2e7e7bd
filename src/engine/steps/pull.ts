import { toMs } from "../../core/duration.ts";
import { AtnError } from "../../core/errors.ts";
import { lastOutput } from "../../operations/history.ts";
import { keepToGuest } from "../../supervisor/guests.ts";
import { permit, type StepType } from "./step.ts";

export const pullStep: StepType<"pull"> = async (worker, { source, max_age }, context) => {
  await permit(worker, context, { type: "pull", input: { agent_id: source } });
  const { tx, execution } = worker;
  await keepToGuest(tx, execution, source);
  const { data, timestamp, execution_id } = await lastOutput(tx, source);
  if (max_age !== undefined && tx.now - Date.parse(timestamp) > toMs(max_age)) {
    throw new AtnError(
      "refused",
      `The output of ${source} is from ${timestamp}, which is older than max_age (${max_age}).`,
    );
  }
  return { source, data, timestamp, execution_id };
};
