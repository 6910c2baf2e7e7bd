/** What a failed call means, and how to say so. */
import { AISDKError, InvalidResponseDataError, LoadAPIKeyError } from "@ai-sdk/provider";
import { AtnError } from "../core/errors.ts";
import type { Secrets } from "../core/secrets.ts";
import { glimpse } from "../core/text.ts";
import type { Link } from "./chain.ts";
import { type Complaint, readComplaint } from "./complaint.ts";
import { type Fault, ProviderError } from "./model.ts";
import { ReportedFailure } from "./reply.ts";

// An `import` of it would also load Node's WebSocket and fetch.
const { STATUS_CODES } = process.getBuiltinModule("node:http");

const anyOf = (...patterns: RegExp[]) => new RegExp(patterns.map(({ source }) => source).join("|"), "i");

/** Waiting does not mend these, though some come as a 429 or a 500, and others as a 400. */
const REFUSED = anyOf(
  /insufficient_quota|credit_balance_exhausted|(spend|usage)_limit_exceeded|billing_hard_limit/, // OpenAI
  /billing_error|enforced_spend_limit_reached|API usage limits|credit balance is too low/, // Anthropic
  /organization has been disabled|organization_on_hold/,
  /FAILED_PRECONDITION|PerDay|limit: 0\b|spending cap|credits are depleted/, // Gemini
  /requires more system memory/, // Ollama
);
const BAD_KEY = /API_KEY_INVALID|invalid_api_key|incorrect API key|API key (not valid|expired)/i;
const OVERFLOW = anyOf(
  /context_length_exceeded|exceeds the context window|maximum context length/, // OpenAI, vLLM, OpenRouter, Mistral
  /Request too large for/, // OpenAI and Groq, where one request is past the limit for a whole minute
  /prompt (is )?too long|exceed context limit|input is too long/, // Anthropic, Ollama, Bedrock
  /input token count.{0,40}exceeds|request payload size exceeds/, // Gemini
  /exceeds the available context size|context size has been exceeded|(greater|longer) than the (model's )?context length/, // llama.cpp, LM Studio
  /maximum prompt length|reduce the length of the messages|exceeded model token limit/, // xAI, Groq, Kimi
);
/** A verdict on what was asked, and not on how. */
const POLICY = anyOf(
  /invalid_prompt|(cyber|bio)_policy|policy_violation|violat\w+ our usage polic/, // OpenAI
  /content_filter|content management policy|content filtering policy/, // Azure, Anthropic
  /requires moderation|data_inspection_failed|Content Exists Risk/, // OpenRouter, Alibaba, DeepSeek
);
/** The model wrote a call that its server could not read. */
const BAD_CALL = /MALFORMED_|tool_use_failed|(error parsing|failed to parse) tool call|failed to parse input at pos/i;
/** Servers that people run themselves answer 500 to a request that their model's template cannot render. */
const UNRENDERED = /\bimage\b|jinja|template|roles must|grammar|schema/i;
const UNKNOWN_MODEL = /model_not_found|(invalid|unknown|not a valid) model|model not exist/i;
/** Nothing was sent, so nothing is owed. */
const UNREACHED = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH|ENETUNREACH|UND_ERR_(CONNECT_TIMEOUT|PRX|ABORTED))/;
const UNTRUSTED = /CERT|^EPROTO$|^ERR_(SSL|TLS)_|^UNABLE_TO_VERIFY/;
const PASSING = [408, 409, 425, 498, 499];

interface Attempt extends Link {
  secrets: Secrets;
  /** Whether the reply had started. */
  begun: boolean;
}

export function explain(thrown: unknown, attempt: Attempt): ProviderError | AtnError {
  const reported = thrown instanceof ReportedFailure ? thrown : undefined;
  const error = reported ? reported.cause : thrown;
  const { entry, secrets, begun } = attempt;
  const line = (text: string) => `${entry.name}: ${glimpse(secrets.mask(text).replace(/\p{Cc}/gu, " "), 800)}`;
  if (error instanceof AtnError) return new AtnError(error.code, line(error.message), { cause: error.cause });
  // An SDK wraps what our own `fetch` throws.
  const own = [error, Object(error).cause].find((each) => each instanceof ProviderError);
  if (own) return new ProviderError(own.fault, line(own.message), own);

  const complaint = readComplaint(error);
  const { status, code, text } = complaint;
  const said = glimpse(secrets.mask(text), 500);
  const origin = URL.parse(entry.base_url ?? "")?.origin ?? "its server";
  if (UNTRUSTED.test(code)) {
    const advice = "check its base_url, or name a private authority in NODE_EXTRA_CA_CERTS";
    return new ProviderError("refused", line(`no secure connection to ${origin} (${code}); ${advice}`));
  }
  if (UNREACHED.test(code)) {
    const advice = entry.type === "ollama" ? "; start it with `ollama serve`, or check OLLAMA_HOST" : "";
    return new ProviderError("outage", line(`cannot reach ${origin} (${said || code})${advice}`));
  }
  const fault = faultOf(error, complaint, begun);
  const answer = status
    ? `${said || STATUS_CODES[status] || "failed"} (HTTP ${status})`
    : said || code || "the call failed";
  const advice = adviceOn(complaint, attempt);
  return new ProviderError(fault, line(advice ? `${answer}; ${advice}` : answer), {
    retryAfterMs: fault === "outage" || fault === "rate_limit" ? complaint.retryAfterMs : undefined,
    // A connection that broke after the request went out may have left the provider at work.
    billable: reported ? Boolean(reported.tokens || reported.hadOutput) : begun || (fault === "outage" && !status),
    tokens: reported?.tokens,
  });
}

function faultOf(error: unknown, { status, marks }: Complaint, begun: boolean): Fault {
  if (POLICY.test(marks)) return "policy";
  if (status === 401 || status === 402 || status === 403 || REFUSED.test(marks) || BAD_KEY.test(marks))
    return "refused";
  if (status === 413 || OVERFLOW.test(marks)) return "overflow";
  if (BAD_CALL.test(marks)) return "bad_reply";
  if (status === 429) return "rate_limit";
  if (status === 500 && UNRENDERED.test(marks)) return "bad_request";
  if (status && (status >= 500 || PASSING.includes(status))) return "outage";
  // OpenRouter answers 404 when none of a model's hosts takes images.
  const isElsewhere = status && (status < 400 || status === 405 || (status === 404 && !/\bimage\b/i.test(marks)));
  if (isElsewhere || UNKNOWN_MODEL.test(marks)) return "not_found";
  if (status) return "bad_request";
  if (/rate_limit|RESOURCE_EXHAUSTED/.test(marks)) return "rate_limit";
  if (/invalid_request_error/.test(marks)) return "bad_request";
  if (LoadAPIKeyError.isInstance(error)) return "refused";
  const isUnsendable = AISDKError.isInstance(error) && /Invalid|Unsupported/.test(error.name);
  return isUnsendable && !begun && !InvalidResponseDataError.isInstance(error) ? "bad_request" : "outage";
}

function adviceOn({ status = 0, marks }: Complaint, { entry, id }: Attempt): string | undefined {
  if (status === 401 || BAD_KEY.test(marks)) return entry.keySource && `check ${entry.keySource}`;
  if (UNKNOWN_MODEL.test(marks) || (status === 404 && /model/i.test(marks))) {
    if (entry.type === "ollama") return `run \`ollama pull ${id}\`, or set model to one that \`ollama list\` shows`;
    return `it has no model "${id}" for you, so check the agent's model and provider`;
  }
  const isElsewhere = status === 404 || status === 405 || (status >= 300 && status < 400);
  return isElsewhere && entry.base_url ? `check its base_url, which is ${withoutLogin(entry.base_url)}` : undefined;
}

function withoutLogin(url: string): string {
  const { origin, pathname } = new URL(url);
  return origin + pathname;
}
