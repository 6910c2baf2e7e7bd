const MINUTE_MS = 60_000;

/** For figures that change with the time and with no event: a new day, a renewed budget. Returns how to stop. */
export function eachMinute(act: () => void): () => void {
  let timer: ReturnType<typeof setTimeout>;
  function wait(): void {
    timer = setTimeout(
      () => {
        act();
        wait();
      },
      MINUTE_MS - (Date.now() % MINUTE_MS),
    );
  }
  wait();
  return () => clearTimeout(timer);
}
