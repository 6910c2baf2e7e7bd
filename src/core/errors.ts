/**
 * Why something did not happen:
 * `invalid` input or configuration, a thing that is `missing`, a request that was understood and `refused`,
 * input that is `too_large`, or a store or host that is `unavailable`.
 */
export type Cause = "invalid" | "missing" | "refused" | "too_large" | "unavailable";

/** An error that a person or a model can act on. Its message says what, where and what to do, and needs no stack. */
export class AtnError extends Error {
  override readonly name: string = "AtnError";
  readonly code: Cause;

  constructor(code: Cause, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

/** The database cannot be used. Unlike any other error, it fails no work: whatever it struck is tried again. */
export class StoreError extends AtnError {
  override readonly name = "StoreError";

  constructor(message: string, options?: ErrorOptions) {
    super("unavailable", message, options);
  }
}

/** Whether an error is a verdict on the work that threw it, and neither a bug nor a fault of the store. */
export function isRefusal(error: unknown): error is AtnError {
  return error instanceof AtnError && !(error instanceof StoreError);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
