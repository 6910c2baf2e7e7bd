// Runs a check that is written in JavaScript, from standard input. A failure prints its message, and no stack.
const assert = require("node:assert/strict");
const { readFileSync } = require("node:fs");
const { createRequire } = require("node:module");
const { resolve } = require("node:path");
const { compileFunction } = require("node:vm");

const read = (path) => readFileSync(path, "utf8");
const given = { assert, read, require: createRequire(resolve("check.js")), run: JSON.parse(read(process.env.ATN_RUN)) };

// A check that waits on a promise which never settles ends with nothing left to do, and must not pass.
process.exitCode = 1;
const check = compileFunction(`return (async () => {${read(0)}\n})();`, Object.keys(given));
check(...Object.values(given)).then(
  () => process.exit(0),
  (error) => {
    console.error(error?.message ?? error);
    process.exit(1);
  },
);
