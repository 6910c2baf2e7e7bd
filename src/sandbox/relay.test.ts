import { PassThrough } from "node:stream";
import * as fc from "fast-check";
import { expect, it } from "vitest";
import { readRelay } from "./relay.ts";

const MARK = "<mark>";
const text = fc.array(fc.constantFrom("<", "<mar", "é", "\n")).map((parts) => parts.join(""));

it("passes on everything but the mark, wherever the chunks are cut, and whether or not the mark comes", async () => {
  const property = fc.asyncProperty(
    text,
    text,
    fc.boolean(),
    fc.integer({ min: 1, max: 9 }),
    async (a, b, comes, size) => {
      const stream = new PassThrough();
      const chunks = [];
      const relayed = readRelay(stream, (chunk) => chunks.push(chunk));
      const arrived = relayed.until(MARK);
      const bytes = Buffer.from(a + (comes ? MARK : "") + b);
      for (let at = 0; at < bytes.length; at += size) stream.write(bytes.subarray(at, at + size));
      if (comes) await arrived;
      stream.end();
      await Promise.all([arrived, relayed.closed]);
      expect(Buffer.concat(chunks).toString()).toBe(a + b);
    },
  );
  await fc.assert(property, { seed: 1 });
});
