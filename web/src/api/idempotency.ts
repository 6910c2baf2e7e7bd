/** ATN acts once on all calls that have the same key. `crypto.randomUUID` is missing on a page without TLS. */
export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
