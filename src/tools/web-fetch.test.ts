import { gzipSync } from "node:zlib";
import { expect, it, onTestFinished, vi } from "vitest";
import { pdf } from "../../test/support/media.ts";
import { serve, workbench } from "../../test/support/workbench.ts";
import * as clock from "../system/clock.ts";

const answering = (type, body, status = 200) =>
  serve((_, response) => response.writeHead(status, type ? { "content-type": type } : {}).end(body));
const get = (url, more = {}) => workbench().text("web_fetch", { url, ...more });

it("turns a page into text, without what no reader sees", async () => {
  const page = `<!DOCTYPE html><html><head><title>Tab</title><style>p { color: red }</style></head><body>
    <nav><a href="/">Home</a></nav><script>if (a < b) track("<p>x</p>")</script><!-- note -->
    <h1>Tea &amp; cake</h1><p>See <a href="/menu">the menu</a> for max_size.<img src="data:image/png;base64,AAAA"></p>
    <ul><li>one<li>two</ul><pre><code>if (a &lt; b) {\n  go();\n}</code></pre>
    <table><tr><th>Tea<th>Price<tr><td>Green<td>3</table></body></html>`;
  expect((await get(await answering("text/html", page))).split("\n\n")).toEqual([
    "Tab",
    "# Tea & cake",
    "See the menu [/menu] for max_size.",
    " * one\n * two",
    "if (a < b) {\n  go();\n}",
    "| Tea | Price \n| Green | 3 ",
  ]);
});

it("reads a page of very many elements, or of very deep ones", async () => {
  const page = `${"<p>Some <b>bold</b> text".repeat(30_000)}${"<div>".repeat(10_000)}`;
  expect(await get(await answering("text/html", page))).toMatch(/^Some bold text\n\nSome/);
});

it.each([
  ["application/problem+json", '{"a":"<b>"}', '{"a":"<b>"}'],
  ['Text/Plain; charset="ISO-8859-1"', Buffer.from("café", "latin1"), "café"],
  ["text/plain, text/plain", "twice", "twice"],
  ["application/octet-stream", "source", "source"],
  [undefined, "unlabelled", "unlabelled"],
  ["text/plain", "", "[The response is empty]"],
])("gives %s as it is", async (type, body, text) => {
  expect(await get(await answering(type, body))).toBe(text);
});

it("follows a redirect to a compressed page, and says where it ended", async () => {
  const url = await serve((request, response) => {
    if (request.url === "/") response.writeHead(302, { location: "/new" }).end();
    else response.writeHead(200, { "content-type": "text/html", "content-encoding": "gzip" }).end(gzipSync("<p>Hi"));
  });
  expect(await get(url)).toBe(`[Redirected to ${url}/new]\nHi`);
});

it("gives a long text in pages", async () => {
  const url = await answering("text/plain", `${"a".repeat(29_800)}rest`);
  expect(await get(url)).toMatch(/a\n\[Shown to character 29800 of 29804. Continue with offset=29800.\]$/);
  expect(await get(url, { offset: 29_800 })).toBe("rest");
  await expect(get(url, { offset: 30_000 })).rejects.toThrow("past the end");
});

it.each(["application/pdf", "text/html", undefined])("reads a PDF that is labelled %s as its text", async (type) => {
  const url = await answering(type, pdf(["Tea", "Cake"]));
  expect(await get(url)).toBe("[Page 1]\nTea\n\n[Page 2]\nCake");
  expect(await get(url, { offset: 14 })).toBe("[Page 2]\nCake");
});

it("downloads more of a PDF than of a page, but not without end", async () => {
  expect(await get(await answering(undefined, pdf(["Tea"], { padding: 6 * 2 ** 20 })))).toBe("[Page 1]\nTea");
  const endless = await serve((_, response) => {
    const more = () => response.write("%PDF-1.4".repeat(2 ** 17));
    response.on("drain", more);
    more();
  });
  await expect(get(endless)).rejects.toThrow("it is over 50 MB");
});

it("stops reading a response that never ends", async () => {
  const url = await serve((_, response) => {
    const more = () => response.write("x".repeat(2 ** 20));
    response.on("drain", more);
    more();
  });
  expect(await get(url, { offset: 5 * 2 ** 20 - 1 })).toBe("x\n[The download stopped at 5 MB]");
});

it("gives up on a server that never answers", async () => {
  const deadline = new AbortController();
  const url = await serve(() => deadline.abort());
  const spy = vi.spyOn(clock, "timeoutSignal").mockReturnValueOnce({ signal: deadline.signal, cancel() {} });
  onTestFinished(() => spy.mockRestore());
  await expect(get(url)).rejects.toThrow("it took over 30 s");
});

it("says why there is no text", async () => {
  await expect(get(await answering("text/html", "<p>Gone</p>", 404))).rejects.toThrow("answered 404 Not Found.\nGone");
  await expect(get(await answering("application/zip", "PK"))).rejects.toThrow("is application/zip, not text");
  await expect(get(await answering("application/pdf", "%PDF-1.4"))).rejects.toThrow("it is damaged or incomplete");
  await expect(get(await serve((request) => request.destroy()))).rejects.toThrow(
    /Could not fetch .*: other side closed/,
  );
  await expect(get("file:///notes.txt")).rejects.toThrow("is not a web address");
});

it.each([
  ["a page's <meta charset>", "text/html", '<meta charset="shift_jis"><p>\x93\xfa\x96\x7b', "日本"],
  ["the header before the page", "text/html; charset=latin1", '<meta charset="utf-8"><p>\x80 caf\xe9', "€ café"],
  ["the page if the header's is unknown", "text/html; charset=none", '<meta charset="latin1"><p>caf\xe9', "café"],
  ["UTF-8 if the charset is unknown", "text/plain; charset=utf8mb4", "caf\xc3\xa9", "café"],
  ["UTF-8 if a page names none", "text/html", "<p>caf\xc3\xa9", "café"],
  ["a byte order mark", undefined, "\xff\xfeh\0i\0", "hi"],
  ["UTF-8 if plain text quotes a tag", "text/plain", "<meta charset=latin1>\xc3\xa9", "<meta charset=latin1>é"],
])("decodes by %s", async (_, type, body, text) => {
  expect(await get(await answering(type, Buffer.from(body, "latin1")))).toBe(text);
});
