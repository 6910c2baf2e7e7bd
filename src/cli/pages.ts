export const PAGE = 1000;

/** Every page of a listing, up to `most` items. `read` is given the last item of the page before. */
export async function* pages<Item>(
  read: (limit: number, last: Item | undefined) => Promise<Item[]>,
  { most = Number.POSITIVE_INFINITY, size = PAGE } = {},
): AsyncGenerator<Item[]> {
  for (let left = most, last: Item | undefined; left > 0; ) {
    const page = await read(Math.min(left, size), last);
    // A page of very large items is short, though more follow.
    if (!page.length) return;
    yield page;
    left -= page.length;
    last = page.at(-1);
  }
}

export async function all<Item>(listing: AsyncIterable<Item[]>): Promise<Item[]> {
  return (await Array.fromAsync(listing)).flat();
}
