import { crc32, gzipSync } from "node:zlib";
import sharp from "sharp";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { blank, noise, pdf } from "../../test/support/media.ts";
import { PNG } from "../../test/support/workbench.ts";
import * as clock from "../system/clock.ts";
import { type AttachmentContent, readAttachment } from "./attachment.ts";
import { looksLikeMedia } from "./signatures.ts";

const DAMAGED = "it is damaged or incomplete";

async function shown(bytes: Buffer) {
  const { media_type, base64 } = (await readAttachment(bytes)) as AttachmentContent;
  expect(base64!.length).toBeLessThanOrEqual(5 * 2 ** 20);
  const { format, width, height, orientation, pages = 1 } = await sharp(Buffer.from(base64!, "base64")).metadata();
  expect([media_type, orientation, pages]).toEqual([`image/${format}`, undefined, 1]);
  return `${format} ${width}x${height}`;
}

describe("an image", () => {
  it.each(["png", "jpeg", "gif", "webp"] as const)("that is a small %s keeps its bytes", async (format) => {
    const bytes = await noise(2000, 4).toFormat(format).toBuffer();
    expect(await readAttachment(bytes)).toEqual({ media_type: `image/${format}`, base64: bytes.toString("base64") });
  });

  it.each([
    ["a wide screenshot", () => blank(4000, 100).png(), "png 2000x50"],
    ["a tall photo", () => blank(100, 4000).jpeg(), "jpeg 50x2000"],
    ["a line", () => blank(9000, 1).png(), "png 2000x1"],
    ["too heavy as a PNG", () => noise(1200, 1200).png(), "jpeg 1200x1200"],
    ["rotated by EXIF", () => blank(40, 20).withMetadata({ orientation: 6 }).jpeg(), "jpeg 20x40"],
    ["a TIFF", () => blank(40, 20).tiff(), "png 40x20"],
    ["an AVIF", () => blank(40, 20).avif(), "jpeg 40x20"],
  ])("that is %s is made to fit", async (_, make, expected) => {
    expect(await shown(await make().toBuffer())).toBe(expected);
  });

  it("that moves is shown as its first frame", async () => {
    const frames = await Promise.all([blank(8, 4), noise(8, 4)].map((frame) => frame.png().toBuffer()));
    expect(
      await shown(
        await sharp(frames, { join: { animated: true } })
          .gif()
          .toBuffer(),
      ),
    ).toBe("png 8x4");
  });

  it("with stray bytes between its parts is encoded afresh", async () => {
    const whole = await noise(32, 32).jpeg().toBuffer();
    const scan = whole.indexOf("ffda", "hex");
    const bytes = Buffer.concat([whole.subarray(0, scan), Buffer.from("stray"), whole.subarray(scan)]);
    expect(await shown(bytes)).toBe("jpeg 32x32");
    expect(await readAttachment(bytes)).not.toMatchObject({ base64: bytes.toString("base64") });
  });

  it.each(["png", "jpeg", "gif", "webp", "tiff", "avif"] as const)("that is half a %s is refused", async (format) => {
    for (const width of [64, 2100]) {
      const bytes = await noise(width, 16).toFormat(format, { effort: 1 }).toBuffer();
      expect(await readAttachment(bytes.subarray(0, bytes.length / 2))).toBe(DAMAGED);
    }
  });

  it("that is damaged in the middle is refused", async () => {
    expect(await readAttachment((await noise(64, 64).png().toBuffer()).fill(0, 5000, 5100))).toBe(DAMAGED);
  });

  it("that claims a vast size is refused before it is decoded", async () => {
    const bomb = Buffer.from(PNG, "base64");
    bomb.writeUInt32BE(50_000, 16);
    bomb.writeUInt32BE(50_000, 20);
    bomb.writeUInt32BE(crc32(bomb.subarray(12, 29)), 29);
    expect(await readAttachment(bomb)).toBe("it is 50000x50000 pixels, over 120 megapixels");
  });

  it("that is a HEIC is refused with what to do", async () => {
    expect(await readAttachment(Buffer.from("\0\0\0\x18ftypheic\0\0\0\0mif1heic"))).toMatch(/converted to JPEG/);
  });
});

describe("a PDF", () => {
  /** `check` is what the password must encrypt a known text to. */
  const encrypted = (check: string) =>
    pdf([""], {
      trailer: `/ID [<00> <00>] /Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <${"00".repeat(32)}> /U <${check}> >>`,
    });
  const NO_PASSWORD = "a2131391556101128e64737bb2f0fb1452b6beed66a7e0dbcc3276f389ab335f";

  it("keeps its bytes, and has its text marked by page", async () => {
    const bytes = pdf(["Tea\nCake", "", "Bill"]);
    const base64 = bytes.toString("base64");
    const text = "[Page 1]\nTea\nCake\n\n[Page 2]\n[No text]\n\n[Page 3]\nBill";
    expect(await readAttachment(bytes)).toEqual({ media_type: "application/pdf", base64, text, pages: 3 });
    expect(bytes.toString("base64")).toBe(base64);
  });

  it.each([
    ["100 pages", true, () => pdf(Array(100).fill("Tea"))],
    ["101 pages", false, () => pdf(Array(101).fill("Tea"))],
    ["over 10 MB", false, () => pdf(["Tea"], { padding: 10 * 2 ** 20 })],
    ["encryption but no password", false, () => encrypted(NO_PASSWORD)],
  ])("with %s can go as a document: %s", async (_, isDocument, make) => {
    const content = (await readAttachment(make())) as AttachmentContent;
    expect(content.text).toBeTruthy();
    expect("base64" in content).toBe(isDocument);
  });

  it.each([
    ["is cut short", pdf(["Tea", "Cake"]).subarray(0, -80), DAMAGED],
    ["only begins and ends as one", Buffer.from("%PDF-1.7\nnothing\n%%EOF"), DAMAGED],
    ["needs a password", encrypted("11".repeat(32)), "it is password-protected"],
  ])("that %s is refused", async (_, bytes, cause) => {
    expect(await readAttachment(bytes)).toBe(cause);
  });

  it("is given up when its time runs out", async () => {
    const deadline = new AbortController();
    const spy = vi.spyOn(clock, "timeoutSignal").mockReturnValueOnce({ signal: deadline.signal, cancel() {} });
    onTestFinished(() => spy.mockRestore());
    const reading = readAttachment(pdf(["Tea"]));
    deadline.abort();
    expect(await reading).toBe("reading it took over 30 s");
  });
});

it.each([
  ["UTF-16", Buffer.from("\uFEFFgröße", "utf16le"), "größe"],
  ["Latin-1 in colour", Buffer.from("\x1b[1mcafé\r\n", "latin1"), "\x1b[1mcaf\uFFFD\r\n"],
  ["SVG", Buffer.from('<svg width="1" height="1"/>'), '<svg width="1" height="1"/>'],
  ["a note on PDFs", Buffer.from("It starts %PDF-1.4"), "It starts %PDF-1.4"],
  ["nothing", Buffer.alloc(0), ""],
])("takes %s as text", async (_, bytes, text) => {
  expect(looksLikeMedia(bytes)).toBe(false);
  expect(await readAttachment(bytes)).toEqual({ media_type: "text/plain", text });
});

it.each([
  ["an archive", gzipSync("text")],
  ["bytes with no NUL", Buffer.from([0xc0, 0x01, 0x99, 0x02])],
  ["text with a late NUL", Buffer.from(`${"a".repeat(9000)}\0`)],
])("refuses %s", async (_, bytes) => {
  expect(await readAttachment(bytes)).toBe("it is not an image, a PDF or text");
});

it("tells an image or a PDF by its first bytes", () => {
  for (const bytes of [Buffer.from(PNG, "base64"), pdf(["Tea"])]) {
    expect(looksLikeMedia(bytes.subarray(0, 12))).toBe(true);
  }
});
