import { AtnError } from "../../core/errors.ts";

export default async function service(): Promise<void> {
  throw new AtnError("invalid", "Say what to do. `atn service install` writes a systemd unit for the daemon.");
}
