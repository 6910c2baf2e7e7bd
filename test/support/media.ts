import { createHash } from "node:crypto";
import sharp from "sharp";

/** A picture that does not compress, and is the same each time. */
export function noise(width: number, height: number) {
  const pixels = createHash("shake128", { outputLength: width * height * 3 }).digest();
  return sharp(pixels, { raw: { width, height, channels: 3 } });
}

export function blank(width: number, height: number) {
  return sharp({ create: { width, height, channels: 3, background: "teal" } });
}

/** A PDF with these texts on its pages. `padding` adds bytes that show nothing, and `trailer` adds to its trailer. */
export function pdf(pages: string[], { padding = 0, trailer = "" } = {}): Buffer {
  const stream = (content: string) => `<< /Length ${content.length} >>\nstream\n${content}\nendstream`;
  const objects = [
    "<< /Type /Catalog /Pages 2 0 R >>",
    `<< /Type /Pages /Count ${pages.length} /Kids [${pages.map((_, index) => `${4 + 2 * index} 0 R`).join(" ")}] >>`,
    "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ...pages.flatMap((text, index) => [
      `<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents ${5 + 2 * index} 0 R
          /Resources << /Font << /F1 3 0 R >> >> >>`,
      stream(text && `BT /F1 12 Tf 14 TL 72 720 Td ${text.replace(/.+/g, "($&) Tj T*")} ET`),
    ]),
    stream(" ".repeat(padding)),
  ];
  let body = "%PDF-1.4\n";
  let table = `xref\n0 ${objects.length + 1}\n0000000000 65535 f \n`;
  for (const [index, object] of objects.entries()) {
    table += `${String(body.length).padStart(10, "0")} 00000 n \n`;
    body += `${index + 1} 0 obj\n${object}\nendobj\n`;
  }
  const end = `trailer\n<< /Size ${objects.length + 1} /Root 1 0 R ${trailer} >>\nstartxref\n${body.length}\n%%EOF\n`;
  return Buffer.from(body + table + end, "latin1");
}
