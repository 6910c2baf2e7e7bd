const MOST_OF_A_KIND = 5000;

/** What has been read or written already, and is still true, by its kind and its id. Any of it may be forgotten. */
export class Known {
  readonly #kinds = new Map<string, Map<unknown, unknown>>();

  get<Value>(kind: string, id: unknown): Value | undefined {
    return this.#kinds.get(kind)?.get(id) as Value | undefined;
  }

  set(kind: string, id: unknown, value: unknown): void {
    const values = this.#kinds.get(kind);
    if (values && values.size < MOST_OF_A_KIND) values.set(id, value);
    else this.#kinds.set(kind, new Map([[id, value]]));
  }

  delete(kind: string, id: unknown): void {
    this.#kinds.get(kind)?.delete(id);
  }

  clear(): void {
    this.#kinds.clear();
  }
}
