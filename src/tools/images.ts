import type { Sharp } from "sharp";
import type { Image } from "../core/conversation.ts";
import { DAMAGED, type ImageFormat, imageFormatOf } from "./signatures.ts";
import { MB } from "./text.ts";

/** Anthropic takes 5 MB of base64, and 2,000 pixels a side once a request has over 20 images. */
const MOST_BYTES = 3.75 * MB;
const MOST_SIDE = 2000;
/** Room for a phone's largest photo. A small file can claim far more, and take all memory to decode. */
const MOST_MEGAPIXELS = 120;
const MOST_SECONDS = 30;
const SENT_AS_THEY_ARE: ImageFormat[] = ["png", "jpeg", "gif", "webp"];

/** An image that every provider takes, or why there is none. A bad one would fail every later call of its conversation. */
export async function toImage(bytes: Buffer): Promise<Image | string> {
  const format = imageFormatOf(bytes);
  if (!format) return "it is not a PNG, JPEG, GIF, WebP, TIFF or AVIF image";
  // sharp stops at the last pixel, but a provider's decoder may want the closing chunk.
  if (format === "png" && !bytes.includes("IEND")) return DAMAGED;
  const { default: sharp } = await import("sharp");
  // Some cameras write files that draw warnings. Those are encoded afresh, not refused.
  const source = sharp(bytes, { failOn: "error", limitInputPixels: false }).timeout({ seconds: MOST_SECONDS });
  try {
    const { width, height, orientation = 1, pages = 1 } = await source.metadata();
    if (width * height > MOST_MEGAPIXELS * 1e6) {
      return `it is ${width}x${height} pixels, over ${MOST_MEGAPIXELS} megapixels`;
    }
    const fits = bytes.length <= MOST_BYTES && Math.max(width, height) <= MOST_SIDE;
    // Models ignore EXIF rotation, and OpenAI refuses an animation.
    const isPlain = SENT_AS_THEY_ARE.includes(format) && orientation === 1 && pages === 1;
    const isKept = fits && isPlain && (await decodes(sharp(bytes, { failOn: "warning" })));
    return isKept ? imageOf(format, bytes) : await scaledDown(source, format);
  } catch (error) {
    if (format === "heic") return "it is a HEIC image, which must be converted to JPEG first";
    return /timeout/.test(String(error)) ? `decoding it took over ${MOST_SECONDS} s` : DAMAGED;
  }
}

/** Only decoding every pixel shows that an image is whole. */
function decodes(image: Sharp): Promise<boolean> {
  const pixels = image.timeout({ seconds: MOST_SECONDS }).raw().toBuffer();
  return pixels.then(Boolean, () => false);
}

async function scaledDown(source: Sharp, format: ImageFormat): Promise<Image> {
  const scaled = source.autoOrient().resize(MOST_SIDE, MOST_SIDE, { fit: "inside", withoutEnlargement: true });
  // PNG keeps the text of a screenshot sharp, but would make a photo many times larger.
  if (format === "png" || format === "gif" || format === "tiff") {
    const png = await scaled.clone().png().toBuffer();
    if (png.length <= MOST_BYTES) return imageOf("png", png);
  }
  // At this quality even pure noise fits.
  return imageOf("jpeg", await scaled.flatten({ background: "white" }).jpeg({ quality: 85 }).toBuffer());
}

function imageOf(format: ImageFormat, bytes: Buffer): Image {
  return { media_type: `image/${format}`, base64: bytes.toString("base64") };
}
