import { useEffect, useMemo } from "react";
import { create } from "zustand";
import { prove } from "../api/session.ts";

/** Colouring more than this would hold up the page. */
const MOST_CHARS = 50_000;
const LONG_LINE = /^.{2000}/m;

const useGrammars = create<Partial<typeof import("./grammars.ts")>>(() => ({}));
let isLoading = false;

/** The script comes from whatever listens now, so the listener proves itself first. Until then, code is plain. */
function load(): void {
  if (isLoading) return;
  isLoading = true;
  prove()
    .then(() => import("./grammars.ts"))
    .then(({ highlight }) => useGrammars.setState({ highlight }))
    .catch(() => (isLoading = false));
}

export function Highlighted({ code, language }: { code: string; language: string }) {
  const { highlight } = useGrammars();
  useEffect(load, []);
  return useMemo(
    () => (highlight && code.length <= MOST_CHARS && !LONG_LINE.test(code) ? highlight(language, code) : code),
    [highlight, language, code],
  );
}
