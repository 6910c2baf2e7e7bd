import { useState } from "react";
import { call } from "../api/session.ts";
import { useAction } from "../state/use-action.ts";
import { Problem } from "../ui/controls.tsx";
import { Copyable } from "../ui/copy.tsx";
import { Markdown } from "../ui/markdown.tsx";
import { Coloured } from "../ui/output.tsx";
import { useFold } from "./fold.tsx";

const MOST_CHARS = 700;
const MOST_LINES = 10;
const MOST_KEPT = 20;

/** How ATN ends a result that it has cut for a model. */
const CUT = /\n\[Cut here\. get_output has the rest\.\]$/;

/** Whole results that were fetched, by the item that shows them. */
const fetched = new Map<string, string>();

interface Props {
  id: string;
  text: string;
  isPlain?: boolean;
}

/** A message's text. A long one shows only its beginning until it is asked for. */
export function Body({ id, text, isPlain }: Props) {
  const [isWhole, toggle] = useFold(id);
  const isLong = text.length > MOST_CHARS || text.split("\n", MOST_LINES + 1).length > MOST_LINES;
  return (
    <>
      <div className={isLong && !isWhole ? "clamped" : undefined}>
        {isPlain ? (
          <p className="verbatim">
            <Coloured text={text} />
          </p>
        ) : (
          <Markdown text={text} />
        )}
      </div>
      {isLong && (
        <button type="button" className="link" onClick={toggle}>
          {isWhole ? "Show less" : "Show more"}
        </button>
      )}
    </>
  );
}

interface ResultProps {
  id: string;
  text: string;
  /** The execution that has all of it. */
  of: string | null | undefined;
  isCut?: boolean;
}

/** A child's result. Its parent may have been given only the beginning, and the owner gets it all. */
export function Result({ id, text, of, isCut = CUT.test(text) }: ResultProps) {
  const [isOpen, toggle] = useFold(id);
  const [whole, setWhole] = useState(fetched.get(id));
  const { run, problem } = useAction();

  if (!of || !isCut || whole !== undefined) {
    return (
      <Copyable text={whole ?? text} label="Copy result">
        <div>
          <Body id={id} text={whole ?? text} />
        </div>
      </Copyable>
    );
  }

  async function readWhole(execution_id: string): Promise<void> {
    const { text } = await call("get_execution_output", { execution_id });
    fetched.set(id, text);
    for (const old of [...fetched.keys()].slice(0, -MOST_KEPT)) fetched.delete(old);
    if (!isOpen) toggle();
    setWhole(text);
  }

  // If the child has been removed, the part that its parent read is all that is left.
  return (
    <>
      <div className={problem ? undefined : "clamped"}>
        <Markdown text={text.replace(CUT, "…")} />
      </div>
      <Problem text={problem && `The rest could not be read. ${problem}`} />
      <button type="button" className="link" onClick={() => run(() => readWhole(of))}>
        Show more
      </button>
    </>
  );
}
