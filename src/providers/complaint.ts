/** The facts in an error, whichever SDK, server or socket it comes from. */

export interface Complaint {
  /** An HTTP status of failure, or the one that an error inside a stream stands for. */
  status: number | undefined;
  /** The code of the network error beneath it, or empty. */
  code: string;
  /** What it says to a person. */
  text: string;
  /** The text, and the codes and details that come with it, to be searched. */
  marks: string;
  retryAfterMs: number | undefined;
}

type Fields = Record<string, unknown>;

export function readComplaint(error: unknown): Complaint {
  const outer = fieldsOf(error);
  const inner = innermost(error);
  const body = errorIn(typeof outer.responseBody === "string" ? bodyOf(outer.responseBody) : (outer.data ?? error));
  const status = [outer.statusCode, body.code, body.status].map(Number).find((code) => code >= 300 && code < 600);
  const code = inner instanceof Error && typeof inner.code === "string" ? inner.code : "";
  const told = [code ? inner.message : body.message, body.detail, inner.message].find(
    (text) => text && typeof text === "string",
  );
  // A body of no known shape is shown, but not searched: it may quote the prompt.
  const text = (told as string | undefined) ?? (Object.values(body).some(Boolean) && !code ? JSON.stringify(body) : "");
  const marks = JSON.stringify([told, body.type, body.code, body.status, body.details]).slice(0, 20_000);
  return { status, code, text, marks, retryAfterMs: retryAfter(fieldsOf(outer.responseHeaders), marks) };
}

function fieldsOf(value: unknown): Fields {
  return typeof value === "object" && value ? (value as Fields) : {};
}

/** The SDKs wrap a network error in errors of their own. */
function innermost(error: unknown, depth = 0): Fields {
  const { cause } = fieldsOf(error);
  return cause instanceof Error && depth < 5 ? innermost(cause, depth + 1) : fieldsOf(error);
}

function bodyOf(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    // A gateway's page of HTML says no more than its status does.
    return text.trimStart().startsWith("<") ? "" : text;
  }
}

/** Servers send `{error: {…}}`, `{error: "…"}`, `{response: {error}}`, a list of one such, or the error bare. */
function errorIn(body: unknown): Fields {
  if (Array.isArray(body)) return errorIn(body[0]);
  if (typeof body === "string") return { message: body };
  const fields = fieldsOf(body);
  const inner = fields.error ?? fieldsOf(fields.response).error;
  if (inner) return { ...fields, ...errorIn(inner) };
  // OpenRouter says only "Provider returned error", and quotes that provider's.
  const { raw } = fieldsOf(fields.metadata);
  const quoted = raw ? errorIn(typeof raw === "string" ? bodyOf(raw) : raw) : {};
  return quoted.message ? { ...quoted, status: fields.code, message: `${fields.message}: ${quoted.message}` } : fields;
}

function retryAfter(headers: Fields, marks: string): number | undefined {
  const header = String(headers["retry-after"]);
  // Gemini's RetryInfo, and the words with which OpenAI stands in for the header inside a stream.
  const [, count, unit] = /"retryDelay":"([\d.]+)(s)"/.exec(marks) ?? /try again in ([\d.]+)(m?s)\b/.exec(marks) ?? [];
  const waits = [
    Number(headers["retry-after-ms"]),
    Number(header) * 1000,
    // The server's clock may differ from ours.
    /[a-z]{3}/i.test(header) ? Date.parse(header) - (Date.parse(String(headers.date)) || Date.now()) : Number.NaN,
    Number(count) * (unit === "s" ? 1000 : 1),
  ];
  const wait = waits.find((ms) => ms > 0 && Number.isFinite(ms));
  return wait && Math.ceil(wait);
}
