import pg from "pg";
import { AtnError, messageOf, StoreError } from "../../core/errors.ts";

/** The classes of SQLSTATE that speak of the server, the network or the account, and not of one statement. */
const OF_THE_MACHINE = /^(08|25|28|3D|40|42501|53|55|57|58|XX)/;

/** The address without its user and password. */
export function nameOf(url: string): string {
  const { host = "", pathname = "" } = URL.parse(url) ?? {};
  return `PostgreSQL at ${host}${pathname}`;
}

/** Turns an error of the driver's into a fault, unless the server answered and refused only that statement. */
export function asFault(url: string, cause: unknown): unknown {
  if (cause instanceof AtnError || (cause instanceof pg.DatabaseError && !OF_THE_MACHINE.test(cause.code ?? "")))
    return cause;
  const why = messageOf(cause instanceof AggregateError ? cause.errors[0] : cause);
  return new StoreError(`Cannot use ${nameOf(url)}: ${why}. Check the server, and \`database\` in config.yaml.`, {
    cause,
  });
}
