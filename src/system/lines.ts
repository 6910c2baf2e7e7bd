export type InLine = <Result>(key: unknown, job: () => Promise<Result> | Result) => Promise<Result>;

/** Runs the jobs that share a key one after another, in the order in which they were given. */
export function createLines(): InLine {
  const lasts = new Map<unknown, Promise<unknown>>();
  return (key, job) => {
    const done = (lasts.get(key) ?? Promise.resolve()).then(job);
    const forget = () => lasts.get(key) === last && lasts.delete(key);
    const last: Promise<unknown> = done.then(forget, forget);
    lasts.set(key, last);
    return done;
  };
}
