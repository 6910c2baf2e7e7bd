/** Keeps a click that was meant for something else from answering a request. */
import { type KeyboardEvent, type MouseEvent, useEffect, useState } from "react";
import { useFleet } from "../state/fleet.ts";
import { useAction } from "../state/use-action.ts";

/** A click that comes sooner than this after a card has appeared or moved was meant for something else. */
const TO_READ_MS = 600;

/** Whether the card has been in its place for long enough. Cards move when another request goes. */
function useIsSettled(): boolean {
  const departures = useFleet(({ departures }) => departures);
  const [settledAt, settle] = useState<number>();
  useEffect(() => {
    const timer = setTimeout(settle, TO_READ_MS, departures);
    return () => clearTimeout(timer);
  }, [departures]);
  return settledAt === departures;
}

export function useAnswering() {
  const { run, problem } = useAction();
  const isSettled = useIsSettled();

  /** A button's props. Neither the second click of a double-click nor a key that is held down is an answer. */
  const answering = (answer: () => Promise<unknown>) => ({
    "aria-disabled": !isSettled,
    onClick: ({ detail }: MouseEvent) => isSettled && detail < 2 && run(answer),
    onKeyDown: (event: KeyboardEvent) => event.repeat && event.key !== "Tab" && event.preventDefault(),
  });

  return { answering, run, problem };
}
