/**
 * A real model file of about 100 KB, for real servers to load. Its one layer does nothing, so each token decides the
 * next, by a table. Any other text costs a token a byte.
 */
const WIDTH = 32;
const ALIGNMENT = 32;
const TYPES = { uint32: 4, int32: 5, float32: 6, bool: 7, string: 8, array: 9 };
const TOKEN_TYPES = { normal: 1, unknown: 2, control: 3, word: 4, byte: 6 };

export const END = "<|im_end|>";

const uint32 = (value: number) => Buffer.from(Uint32Array.of(value).buffer);
const uint64 = (value: number) => Buffer.from(BigUint64Array.of(BigInt(value)).buffer);
const string = (text: string) => Buffer.concat([uint64(Buffer.byteLength(text)), Buffer.from(text)]);
const ENCODERS = {
  uint32,
  int32: uint32,
  float32: (value: number) => Buffer.from(Float32Array.of(value).buffer),
  bool: (value: boolean) => Buffer.of(Number(value)),
  string,
};

function field(key: string, type: keyof typeof ENCODERS, value: any) {
  const encode: (value: any) => Buffer = ENCODERS[type];
  const encoded = Array.isArray(value)
    ? [uint32(TYPES.array), uint32(TYPES[type]), uint64(value.length), ...value.map(encode)]
    : [uint32(TYPES[type]), encode(value)];
  return Buffer.concat([string(key), ...encoded]);
}

interface Design {
  /** What follows each of these words. The key "" stands for any other token. */
  next: Record<string, string>;
  /** The window that it claims to be trained for. */
  window: number;
  /** In Jinja. */
  template?: string;
}

export function gguf({ next, window, template = "" }: Design): Buffer {
  const words = [...new Set(Object.entries(next).flat())].filter((word) => word && word !== END);
  const bytes = Array.from({ length: 256 }, (_, byte) => `<0x${byte.toString(16).toUpperCase().padStart(2, "0")}>`);
  const vocabulary = Object.entries({
    unknown: ["<unk>"],
    control: ["<s>", END],
    byte: bytes,
    normal: ["▁"],
    word: words,
  });
  const tokens = vocabulary.flatMap(([, some]) => some);
  const tokenTypes = vocabulary.flatMap(([type, some]) => some.map(() => TOKEN_TYPES[type]));

  // Each key of the table has a dimension to itself, which the output layer turns into the token that follows it.
  const keys = Object.keys(next);
  const embedding = new Float32Array(tokens.length * WIDTH);
  const output = new Float32Array(tokens.length * WIDTH);
  for (const [id, token] of tokens.entries()) embedding[id * WIDTH + keys.indexOf(token in next ? token : "")] = 1;
  for (const [dimension, key] of keys.entries()) output[tokens.indexOf(next[key]!) * WIDTH + dimension] = 20;

  const tensors: [name: string, shape: number[], values: Float32Array][] = [
    ["token_embd", [WIDTH, tokens.length], embedding],
    ["output", [WIDTH, tokens.length], output],
  ];
  for (const name of ["output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"]) {
    tensors.push([name, [WIDTH], new Float32Array(WIDTH).fill(1)]);
  }
  for (const name of ["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"]) {
    tensors.push([`blk.0.${name}`, [WIDTH, WIDTH], new Float32Array(WIDTH * WIDTH)]);
  }

  const fields = [
    field("general.architecture", "string", "llama"),
    field("general.file_type", "uint32", 0),
    field("llama.context_length", "uint32", window),
    field("llama.embedding_length", "uint32", WIDTH),
    field("llama.feed_forward_length", "uint32", WIDTH),
    field("llama.block_count", "uint32", 1),
    field("llama.attention.head_count", "uint32", 1),
    field("llama.attention.head_count_kv", "uint32", 1),
    field("llama.attention.layer_norm_rms_epsilon", "float32", 1e-5),
    field("tokenizer.ggml.model", "string", "llama"),
    field("tokenizer.ggml.tokens", "string", tokens),
    field("tokenizer.ggml.token_type", "int32", tokenTypes),
    field("tokenizer.ggml.scores", "float32", Array(tokens.length).fill(0)),
    field("tokenizer.ggml.bos_token_id", "uint32", tokens.indexOf("<s>")),
    field("tokenizer.ggml.eos_token_id", "uint32", tokens.indexOf(END)),
    field("tokenizer.ggml.add_space_prefix", "bool", false),
    field("tokenizer.chat_template", "string", template),
  ];

  let offset = 0;
  const places = tensors.flatMap(([name, shape, values]) => {
    const place = [string(`${name}.weight`), uint32(shape.length), ...shape.map(uint64), uint32(0), uint64(offset)];
    offset += values.byteLength;
    return place;
  });
  const counts = [uint64(tensors.length), uint64(fields.length)];
  const header = Buffer.concat([Buffer.from("GGUF"), uint32(3), ...counts, ...fields, ...places]);
  const padding = Buffer.alloc((ALIGNMENT - (header.length % ALIGNMENT)) % ALIGNMENT);
  return Buffer.concat([header, padding, ...tensors.map(([, , values]) => Buffer.from(values.buffer))]);
}
