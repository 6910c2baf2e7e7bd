// Loaded before the probe, to time the longest block of the event loop and to end a process that outgrows its cap.
const { writeSync } = require("node:fs");

const TICK_MS = 5;
const capBytes = Number(process.env.BENCH_CAP_BYTES);

function now() {
  const { user, system } = process.threadCpuUsage();
  return { wall: performance.now(), cpu: (user + system) / 1000 };
}

if (require("node:worker_threads").isMainThread) {
  let last = now();
  let longest = { block_ms: 0, block_cpu_ms: 0 };

  setInterval(() => {
    const { wall, cpu } = now();
    longest.block_ms = Math.max(longest.block_ms, wall - last.wall);
    longest.block_cpu_ms = Math.max(longest.block_cpu_ms, cpu - last.cpu);
    last = { wall, cpu };
    if (process.memoryUsage.rss() > capBytes) {
      writeSync(2, `It passed its cap of ${capBytes / 1e9} GB.\n`);
      process.exit(1);
    }
  }, TICK_MS).unref();

  // Each of the probe's reports has the longest since the one before.
  globalThis.takeLongestBlock = () => {
    const taken = longest;
    longest = { block_ms: 0, block_cpu_ms: 0 };
    return taken;
  };
}
