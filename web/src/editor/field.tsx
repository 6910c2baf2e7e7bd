import { type ChangeEvent, useId } from "react";
import { Problem } from "../ui/controls.tsx";

export interface Look {
  label: string;
  hint?: string | undefined;
  placeholder?: string;
  rows?: number;
  /** It holds YAML, a command or a script. */
  isCode?: boolean;
  options?: string[] | undefined;
}

interface Props extends Look {
  name: string;
  text: string;
  fault: string | undefined;
  onChange(text: string): void;
}

/** One box of the editor, with its hint or else its error. */
export function Field({ name, text, fault, onChange, label, hint, placeholder, rows, isCode, options }: Props) {
  const id = useId();
  const props = {
    id,
    name,
    value: text,
    className: isCode ? "source" : undefined,
    "aria-invalid": Boolean(fault),
    "aria-describedby": `${id}-hint`,
    onChange: ({ target }: ChangeEvent<HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement>) =>
      onChange(target.value),
  };
  const typing = { placeholder, autoComplete: "off", spellCheck: Boolean(rows) && !isCode };
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {options && (
        <select {...props}>
          <option value="">{placeholder ?? "Default"}</option>
          {options.map((option) => (
            <option key={option}>{option}</option>
          ))}
        </select>
      )}
      {!options && (rows ? <textarea rows={rows} {...props} {...typing} /> : <input {...props} {...typing} />)}
      {fault ? <Problem id={`${id}-hint`} text={fault} /> : <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}
