/** A script step writes its inbox to real files, and how long a disk takes must have no say in the order of events. */
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";

const CALLS = ["mkdir", "rm", "writeFile"];

/** Runs `work` with an empty home, while those calls of `node:fs/promises` finish before they return. */
export async function withInstantDisk(work) {
  const home = fs.mkdtempSync(join(tmpdir(), "atn-simulation-"));
  const real = CALLS.map((name) => [name, fs.promises[name]]);
  for (const name of CALLS) fs.promises[name] = async (...given) => fs[`${name}Sync`](...given);
  syncBuiltinESMExports();
  try {
    return await work(home);
  } finally {
    Object.assign(fs.promises, Object.fromEntries(real));
    syncBuiltinESMExports();
    fs.rmSync(home, { recursive: true });
  }
}
