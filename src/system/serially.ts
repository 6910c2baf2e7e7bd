/**
 * Makes a job run one at a time. Calls that come while it runs share one more run, which begins after it, so
 * each caller gets the result of a run that began after its call.
 */
export function serially<Result>(job: () => Promise<Result>): () => Promise<Result> {
  let last: Promise<unknown> = Promise.resolve();
  let next: Promise<Result> | undefined;
  return () => {
    if (next) return next;
    next = last.then(() => {
      next = undefined;
      return job();
    });
    last = next.catch(() => {});
    return next;
  };
}
