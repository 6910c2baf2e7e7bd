import { toMs } from "../../core/duration.ts";
import { AtnError } from "../../core/errors.ts";
import { lastOutput } from "../../operations/history.ts";
import { WAITING } from "../../supervisor/status.ts";
import { permit, type StepType } from "./step.ts";

export const pullStep: StepType<"pull"> =
  ({ source, max_age }, context) =>
  async (tx, execution) => {
    if ((await permit(tx, execution, context, { type: "pull", input: { agent_id: source } })) === WAITING)
      return WAITING;
    const { data, timestamp, execution_id } = await lastOutput(tx, source);
    if (max_age !== undefined && tx.now - Date.parse(timestamp) > toMs(max_age)) {
      throw new AtnError(
        "refused",
        `The output of ${source} is from ${timestamp}, which is older than max_age (${max_age}).`,
      );
    }
    return context.finish(tx, execution, { source, data, timestamp, execution_id });
  };
