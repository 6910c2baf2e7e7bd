// Loaded into every measured process. It tells the runner, on descriptor 3, what the process has used.
const dns = require("node:dns");
const { readFileSync, writeSync } = require("node:fs");

// On Linux, maxRSS starts from the size of the parent process.
const peakKb = () =>
  process.platform === "linux"
    ? Number(/VmHWM:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1])
    : process.resourceUsage().maxRSS;

function report() {
  const { user, system } = process.cpuUsage();
  const used = { cpu_ms: (user + system) / 1000, peak_bytes: peakKb() * 1024, ...globalThis.takeLongestBlock?.() };
  writeSync(3, `${JSON.stringify(used)}\n`);
}

if (require("node:worker_threads").isMainThread) process.on("exit", report).on("SIGUSR2", report);

// Telemetry that was left on fails the run, instead of leaving the machine.
const { lookup } = dns;
dns.lookup = (host, ...rest) => {
  if (host === "127.0.0.1" || host === "localhost") return lookup(host, ...rest);
  writeSync(2, `It tried to reach ${host}.\n`);
  process.exit(1);
};
