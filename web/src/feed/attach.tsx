/** Files for the next message, from the picker, the clipboard or a drop. */
import { Paperclip, X } from "lucide-react";
import { type RefObject, useEffect, useEffectEvent, useRef, useState } from "react";
import { checkAttached } from "../../../src/core/message-size.ts";
import { messageOf } from "../api/http.ts";
import { keep, kept } from "../state/kept.ts";
import { type Attached, keysOf, report } from "../state/outbox.ts";
import { IconButton } from "../ui/controls.tsx";
import { Spelled } from "../ui/spelled.tsx";

const PICTURE = /^image\/(png|jpeg|gif|webp)$/;

function read(file: File): Promise<Attached> {
  const { name, type: media_type } = file;
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name, media_type, data: String(reader.result).split(";base64,")[1] ?? "" });
    reader.onerror = () => reject(new Error(`Cannot attach ${name}: it is a folder, or cannot be read.`));
    reader.readAsDataURL(file);
  });
}

export async function attach(agent: string, files: File[]): Promise<void> {
  const key = keysOf(agent).files;
  const present = () => kept<Attached[]>(key) ?? [];
  const sizes = [...present().map(({ data }) => (data.length * 3) / 4), ...files.map(({ size }) => size)];
  try {
    checkAttached(
      sizes.length,
      sizes.reduce((sum, size) => sum + size, 0),
    );
    const added = await Promise.all(files.map(read));
    if (added.length) keep(key, [...present(), ...added]);
    report(agent, undefined);
  } catch (error) {
    report(agent, messageOf(error));
  }
}

/** Takes files that are dropped anywhere on the panel around `within`. Returns whether some are held over it. */
export function useDrop(agent: string, within: RefObject<HTMLElement | null>): boolean {
  const [isOver, setOver] = useState(false);
  const onDrag = useEffectEvent((event: DragEvent) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    // Otherwise the browser would leave the page to show the file.
    event.preventDefault();
    setOver(event.type === "dragover");
    if (event.type === "drop") void attach(agent, [...event.dataTransfer.files]);
  });
  useEffect(() => {
    const panel = within.current?.closest<HTMLElement>(".panel");
    const gone = new AbortController();
    for (const type of ["dragover", "dragleave", "drop"] as const)
      panel?.addEventListener(type, (event) => onDrag(event), { signal: gone.signal });
    return () => gone.abort();
  }, [within]);
  return isOver;
}

export function Picker({ agent }: { agent: string }) {
  const input = useRef<HTMLInputElement>(null);
  return (
    <>
      <IconButton icon={Paperclip} label="Attach files" onClick={() => input.current?.click()} />
      <input
        ref={input}
        type="file"
        multiple
        hidden
        onChange={({ target }) => {
          void attach(agent, [...(target.files ?? [])]);
          target.value = "";
        }}
      />
    </>
  );
}

export function Chosen({ files, onChange }: { files: Attached[]; onChange(files: Attached[]): void }) {
  if (!files.length) return null;
  return (
    <ul className="attachments" aria-label="Files to send">
      {files.map(({ name, media_type, data }, index) => (
        <li key={index}>
          {PICTURE.test(media_type) ? <img src={`data:${media_type};base64,${data}`} alt="" /> : <Paperclip />}
          <span className="clip">
            <Spelled text={name} />
          </span>
          <IconButton icon={X} label={`Remove ${name}`} onClick={() => onChange(files.toSpliced(index, 1))} />
        </li>
      ))}
    </ul>
  );
}
