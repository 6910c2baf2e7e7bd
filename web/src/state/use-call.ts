import { useCallback, useEffect, useEffectEvent, useRef, useState } from "react";
import type { Name } from "../api/http.ts";
import { call } from "../api/session.ts";
import type { AtnEvent, InputOf, ResultOf } from "../api/types.ts";
import { listen } from "../live/connection.ts";
import { refresher } from "./refresher.ts";

export interface Answer<Data> {
  data?: Data;
  error?: Error;
}

/** Reads from the API, and again after each event that `matters`. The last answer stays until the next comes. */
export function useCall<N extends Name>(
  name: N,
  input: InputOf<N>,
  matters: (event: AtnEvent) => boolean,
  /** Also this often, for what changes with no event. */
  everyMs?: number,
): Answer<ResultOf<N>> & { refresh(): void } {
  const [answer, setAnswer] = useState<Answer<ResultOf<N>>>({});
  const json = JSON.stringify(input);
  const latestAsk = useRef(() => {});
  const refresh = useCallback(() => latestAsk.current(), []);
  const isNews = useEffectEvent(matters);

  useEffect(() => {
    let isCurrent = true;
    const { ask, stop } = refresher(
      async () => {
        const data = await call(name, JSON.parse(json));
        if (isCurrent) setAnswer({ data });
      },
      (error) => isCurrent && setAnswer((last) => ({ ...last, error })),
    );
    const unlisten = listen({ event: (event) => isNews(event) && ask(), resync: ask });
    const timer = everyMs && setInterval(() => document.hidden || ask(), everyMs);
    latestAsk.current = ask;
    ask();
    return () => {
      clearInterval(timer);
      isCurrent = false;
      stop();
      unlisten();
    };
  }, [name, json, everyMs]);

  return { ...answer, refresh };
}
