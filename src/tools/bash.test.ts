import { expect, it } from "vitest";
import { isAlive, workbench } from "../../test/support/workbench.ts";

it("runs in the workspace with no input, and gives both streams in order", async () => {
  const { run, root } = workbench();
  const output = await run("bash", { command: "pwd; echo two >&2; cat; echo three" });
  expect(output).toMatchObject({ text: `${root}\ntwo\nthree`, isError: false });
});

it("says when a command printed nothing, or failed", async () => {
  const { run } = workbench();
  expect(await run("bash", { command: "true" })).toMatchObject({ text: "[No output]", isError: false });
  expect(await run("bash", { command: "echo a; exit 3" })).toMatchObject({ text: "a\n[Exit code 3]", isError: true });
});

it("ends the whole process group at its timeout, and keeps what was printed", async () => {
  const { text, isError } = await workbench().run("bash", {
    command: "trap '' TERM; sleep 600 & echo $!; wait",
    timeout: 2,
  });
  expect(text).toMatch(/^\d+\n\[Timed out after 2 s/);
  expect(isError).toBe(true);
  await expect.poll(() => isAlive(Number.parseInt(text, 10))).toBe(false);
});

it("keeps the start and the end of a flood", async () => {
  const output = await workbench().text("bash", { command: "echo first; yes | head -c 20000000; echo last" });
  expect(output.length).toBeLessThan(1.1e6);
  expect([output.slice(0, 5), output.includes("left out"), output.slice(-4)]).toEqual(["first", true, "last"]);
});

it("leaves one line of a progress bar, even if its frames are more than the limit on size", async () => {
  const command = String.raw`echo first; printf '\r\033[32mfetching %d\033[0m' $(seq 100000); printf '\nlast\r\n'`;
  expect(await workbench().text("bash", { command })).toBe("first\nfetching 100000\nlast");
});
