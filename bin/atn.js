#!/usr/bin/env node
// This file must parse on a Node that is too old for ATN, so that it can find a newer one.
import module from "node:module";

const manifest = module.createRequire(import.meta.url)("../package.json");
const [major, minor] = process.versions.node.split(".").map(Number);
const [leastMajor, leastMinor] = manifest.engines.node.match(/\d+/g).map(Number);

function fail(error) {
  const isUnbuilt = error.code === "ERR_MODULE_NOT_FOUND";
  console.error(`atn: ${isUnbuilt ? "ATN has not been built. Run `npm ci` in its folder." : error.message}`);
  if (process.env.ATN_DEBUG) console.error(error);
  process.exit(2);
}

if (major > leastMajor || (major === leastMajor && minor >= leastMinor)) {
  module.enableCompileCache();
  import("../dist/cli/main.js").catch(fail);
} else if (process.send) {
  // This is the Node that was started in place of an old one, and to start another would never end.
  fail(
    new Error(`Node ${process.versions.node} is too old for ATN. Install Node ${leastMajor}.${leastMinor} or later.`),
  );
} else {
  import("./pinned-node.js").then(({ relaunch }) => relaunch(manifest)).catch(fail);
}
