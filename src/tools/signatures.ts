/** Tells images and PDFs by their first bytes, never by name or label: a provider rejects a wrongly declared type. */

const IMAGE_SIGNATURES = {
  png: /^\x89PNG\r\n/,
  jpeg: /^\xff\xd8\xff/,
  gif: /^GIF8[79]a/,
  webp: /^RIFF.{4}WEBP/s,
  tiff: /^(II[*+]\0|MM\0[*+])/,
  avif: /^\0.{3}ftyp(avi[fs]|mif1)/s,
  heic: /^\0.{3}ftyphe[iv][cx]/s,
};

export type ImageFormat = keyof typeof IMAGE_SIGNATURES;

export const DAMAGED = "it is damaged or incomplete";

const startOf = (bytes: Buffer): string => bytes.toString("latin1", 0, 32);

export function imageFormatOf(bytes: Buffer): ImageFormat | undefined {
  const start = startOf(bytes);
  return (Object.keys(IMAGE_SIGNATURES) as ImageFormat[]).find((format) => IMAGE_SIGNATURES[format].test(start));
}

/** Some servers put a byte order mark or blank lines first. */
export function isPdf(bytes: Buffer): boolean {
  return /^(\xef\xbb\xbf)?\s*%PDF-\d/.test(startOf(bytes));
}

export function looksLikeMedia(bytes: Buffer): boolean {
  return isPdf(bytes) || imageFormatOf(bytes) !== undefined;
}
