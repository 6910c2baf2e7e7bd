import type { CSSProperties, ReactNode } from "react";
import { count, money } from "../ui/format.ts";

export interface Amounts {
  cost_usd: number;
  total_tokens: number;
}

/** Dollars, or tokens where no model had a price. */
export interface Unit {
  key: "usd" | "tokens";
  of(amounts: Amounts): number;
  say(amount: number): string;
}
export const USD: Unit = { key: "usd", of: ({ cost_usd }) => cost_usd, say: money };
export const TOKENS: Unit = { key: "tokens", of: ({ total_tokens }) => total_tokens, say: (n) => `${count(n)} tokens` };

export const share = (part: number, whole: number) =>
  ({ "--share": whole ? Math.min(1, part / whole) : 0 }) as CSSProperties;

interface Props {
  label: ReactNode;
  value: string;
  part: number;
  whole: number;
  isTight?: boolean;
  children?: ReactNode;
}

export function Meter({ label, value, part, whole, isTight, children }: Props) {
  return (
    <li className="meter" data-tight={isTight || undefined}>
      <span>{label}</span>
      <span>{value}</span>
      <i style={share(part, whole)} />
      {children && <p className="faint">{children}</p>}
    </li>
  );
}
