import "./text.css";
import { Check, Copy } from "lucide-react";
import { type ReactNode, useState } from "react";
import { attempt } from "../state/toasts.ts";
import { IconButton } from "./controls.tsx";

async function copy(text: string): Promise<void> {
  if (isSecureContext) return navigator.clipboard.writeText(text);
  // A page that came over plain HTTP from another machine has no clipboard API.
  function fill(event: ClipboardEvent): void {
    event.preventDefault();
    event.clipboardData?.setData("text/plain", text);
  }
  document.addEventListener("copy", fill);
  const isDone = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  if (!isDone) throw new Error("The browser refused to copy. Select the text, and copy that.");
}

export function CopyButton({ text, label }: { text: string; label: string }) {
  const [isCopied, setCopied] = useState(false);
  return (
    <IconButton
      icon={isCopied ? Check : Copy}
      label={label}
      className="copy on-hover"
      onClick={() => attempt(copy(text).then(() => setCopied(true)))}
      onBlur={() => setCopied(false)}
    />
  );
}

/** A block with a Copy button in its corner. */
export function Copyable({ text, label, children }: { text: string; label: string; children: ReactNode }) {
  return (
    <div className="copyable">
      {children}
      <CopyButton text={text} label={label} />
    </div>
  );
}
