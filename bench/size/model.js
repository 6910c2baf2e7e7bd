/** The model for the cases of size. The name of the model that a request asks for says what it does. */
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { marksIn, prose } from "./texts.js";

const event = (chunk) => `data: ${JSON.stringify({ id: "chatcmpl-1", created: 1, model: "scripted", ...chunk })}\n\n`;

function* events({ bytes, piece = bytes }, prompt_tokens) {
  const delta = event({ choices: [{ index: 0, delta: { role: "assistant", content: prose(piece) } }] });
  for (let sent = 0; sent < bytes; sent += piece) yield delta;
  yield event({ choices: [{ index: 0, delta: {}, finish_reason: "stop" }] });
  yield event({ choices: [], usage: { prompt_tokens, completion_tokens: Math.ceil(bytes / 4) } });
  yield "data: [DONE]\n\n";
}

/** `reply:BYTES:PIECE` answers at that length, in events of that size. Any other name answers in a few lines. */
function replyOf(model) {
  const [name, bytes, piece] = model.split(":");
  return name === "reply" ? { bytes: Number(bytes), piece: Number(piece) } : { bytes: 300 };
}

export async function startModel() {
  /** Of the requests for the model `reader`: the marks that they held, and the size of the largest. */
  const read = { marks: new Set(), most_tokens: 0 };
  const server = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
    try {
      const raw = await text(request);
      const { model } = JSON.parse(raw);
      const tokens = Math.ceil(raw.length / 4);
      if (model === "reader") {
        for (const mark of marksIn(raw)) read.marks.add(mark);
        read.most_tokens = Math.max(read.most_tokens, tokens);
      }
      await pipeline(events(replyOf(model), tokens), response.writeHead(200, { "content-type": "text/event-stream" }));
    } catch {
      // ATN hangs up on a reply that is too long.
      response.destroy();
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}/v1`,
    read,
    [Symbol.dispose]() {
      server.close();
      server.closeAllConnections();
    },
  };
}
