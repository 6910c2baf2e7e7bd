import { CircleAlert, type LucideIcon } from "lucide-react";
import { type ComponentProps, type ReactNode, useState } from "react";
import { UNREACHABLE } from "../api/http.ts";
import { GUEST, OWNER } from "../api/types.ts";
import { useConnection } from "../live/connection.ts";
import { useRow } from "../state/roster.ts";
import { hrefOf } from "../state/route.ts";

interface IconButtonProps extends ComponentProps<"button"> {
  icon: LucideIcon;
  label: string;
}

export function IconButton({ icon: Icon, label, className = "", ...rest }: IconButtonProps) {
  return (
    <button type="button" className={`icon-button ${className}`} aria-label={label} title={label} {...rest}>
      <Icon />
    </button>
  );
}

export function Empty({ icon: Icon, title, children }: { icon: LucideIcon; title: string; children?: ReactNode }) {
  return (
    <div className="empty">
      <Icon />
      <h2>{title}</h2>
      {children}
    </div>
  );
}

/** One of ATN's own messages, which put commands between backticks. */
export function Said({ text }: { text: string }) {
  return text === UNREACHABLE ? <Unreachable /> : withCode(text);
}

function withCode(text: string): ReactNode {
  return text.split(/`([^`\n]+)`/).map((piece, index) => (index % 2 ? <code key={index}>{piece}</code> : piece));
}

/** The one error that stops being true by itself. */
function Unreachable() {
  const returns = useConnection(({ returns }) => returns);
  const isLive = useConnection(({ link }) => link === "live");
  const [before] = useState(returns);
  return isLive && returns > before ? "ATN is back, but did not confirm this. Try again." : withCode(UNREACHABLE);
}

export function Problem({ text, id }: { text: string | undefined; id?: string }) {
  if (!text) return null;
  return (
    <p className="problem" role="alert" id={id}>
      <CircleAlert />
      <span>
        <Said text={text} />
      </span>
    </p>
  );
}

const SENDERS = new Map([
  [OWNER, "You"],
  [GUEST, "Guest"],
  ["(timer)", "Schedule"],
  ["(job)", "Background command"],
  ["(webhook)", "Webhook"],
  ["(atn)", "ATN"],
]);

export function useName(id: string): string {
  const row = useRow(id);
  return SENDERS.get(id) ?? row?.title ?? id;
}

/** A sender by name. An agent is always a link, so one that calls itself "You" is not taken for the owner. */
export function Who({ id }: { id: string }) {
  const name = useName(id);
  if (SENDERS.has(id)) return <b className="who">{name}</b>;
  return (
    <a className="who" href={hrefOf(id)} title={id}>
      {name}
    </a>
  );
}
