/** Sends the large requests from a thread of its own, so that the bystander's times are not those of the sending. */
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { isMainThread, parentPort, Worker } from "node:worker_threads";

/** Posts buffers on a connection of their own. The status is 0 if the connection broke before an answer came. */
function post(url, path, headers, parts) {
  const length = parts.reduce((sum, part) => sum + part.length, 0);
  const all = { ...headers, "content-type": "application/json", "content-length": length };
  return new Promise((resolve, reject) => {
    const sending = request(new URL(path, url), { method: "POST", agent: false, headers: all }, (response) => {
      text(response)
        .then((body) => resolve({ status: response.statusCode, body: JSON.parse(body) }))
        .catch(reject)
        .finally(() => sending.destroy());
    });
    sending.on("error", (error) => resolve({ status: 0, body: error.code }));
    for (const part of parts) sending.write(part);
    sending.end();
  });
}

if (!isMainThread) {
  parentPort.on("message", async ({ id, given }) => parentPort.postMessage({ id, answer: await post(...given) }));
}

/** A part that lies in a `SharedArrayBuffer` is not copied. */
export function startSender() {
  const worker = new Worker(import.meta.filename);
  const waiting = [];
  worker.on("message", ({ id, answer }) => waiting[id].resolve(answer));
  worker.on("error", (error) => {
    for (const { reject } of waiting) reject(error);
  });
  return {
    post(...given) {
      const id = waiting.push(Promise.withResolvers()) - 1;
      worker.postMessage({ id, given });
      return waiting[id].promise;
    },
    [Symbol.asyncDispose]: () => worker.terminate(),
  };
}
