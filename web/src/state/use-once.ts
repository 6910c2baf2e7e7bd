import { useEffect, useRef } from "react";
import type { Name } from "../api/http.ts";
import { newKey } from "../api/idempotency.ts";
import { call } from "../api/session.ts";
import type { InputOf, ResultOf } from "../api/types.ts";

/** Like `call`, but asking for the same again after a lost answer acts once, for as long as `occasion` stays the same. */
export function useOnce(occasion?: unknown) {
  const unanswered = useRef<{ request: string; key: string }>(undefined);
  useEffect(() => {
    unanswered.current = undefined;
  }, [occasion]);

  return async <N extends Name>(name: N, input: InputOf<N>): Promise<ResultOf<N>> => {
    const request = JSON.stringify([name, input]);
    if (unanswered.current?.request !== request) unanswered.current = { request, key: newKey() };
    const result = await call(name, input, unanswered.current.key);
    unanswered.current = undefined;
    return result;
  };
}
