import sharp from "sharp";
import { expect, it } from "vitest";
import { blank } from "../../test/support/media.ts";
import { PNG } from "../../test/support/workbench.ts";
import { toOutput } from "./result.ts";

const text = (text) => ({ type: "text", text });
const image = (data) => ({ type: "image", data, mimeType: "image/jpeg" });

it.each([
  ["structured content alone", { structuredContent: { a: 1 } }, '{"a":1}'],
  [
    "structured content that the text repeats",
    { content: [text('{ "a": 1 }')], structuredContent: { a: 1 } },
    '{ "a": 1 }',
  ],
  ["structured content that says more", { content: [text("Done")], structuredContent: { a: 1 } }, 'Done\n{"a":1}'],
  ["a damaged image", { content: [image(PNG.slice(0, 60))] }, "[Image left out: it is damaged or incomplete]"],
  ["audio", { content: [{ type: "audio", data: "", mimeType: "audio/wav" }] }, "[Audio (audio/wav) left out]"],
  [
    "a binary resource",
    { content: [{ type: "resource", resource: { uri: "a:b", blob: "AAAA" } }] },
    "[Resource a:b left out: 3 bytes of binary data]",
  ],
])("gives %s as text", async (_, result: any, expected) => {
  expect(await toOutput(result)).toEqual({ text: expected, isError: false });
});

it("types images by their bytes, and says when there are too many", async () => {
  const output = await toOutput({ content: Array(21).fill(image(PNG)) });
  expect(output.images).toEqual(Array(20).fill({ media_type: "image/png", base64: PNG }));
  expect(output.text).toMatch(/left out: a result holds at most 20 images\]$/);
});

it("scales down a screenshot of a long page", async () => {
  const long = await blank(100, 10_000).png().toBuffer();
  const { images } = await toOutput({ content: [image(long.toString("base64"))] });
  expect(await sharp(Buffer.from(images![0]!.base64, "base64")).metadata()).toMatchObject({ height: 2000 });
});
