import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { TOKEN, telegram } from "../channels/telegram.ts";
import { put, setUp, until } from "./support.ts";

const agents = { boss: { tools: [] } };

it("adds a channel, ends with a paired phone, and shows its health", async () => {
  const phone = await telegram();
  const { piped, json, text, serve, home } = setUp({ agents });
  const adding = piped(
    `${TOKEN}\r\n`,
    "channels",
    "add",
    "telegram",
    "phone",
    "--agent",
    "boss",
    "--api-url",
    phone.entry.api_url,
  );
  const code = await until(() => /t\.me\/the_bot\?start=(\S+)/.exec(adding.seen.stderr)[1]);
  phone.say(`/start ${code}`);
  expect(await adding).toMatchObject({ code: 0, stdout: expect.stringContaining("Paired with the user 4711") });
  expect(adding.seen.stderr).not.toContain(TOKEN);
  expect(await json("channels")).toMatchObject([{ name: "phone", status: "off", owners: ["4711"], unsent: 0 }]);

  const { daemon } = await serve();
  phone.say("Hello.");
  await until(() => expect(phone.sent.map(({ text }) => text.slice(0, 5))).toEqual(["Paire", "Done."]));
  expect(await text("status")).toMatch(/Channels +phone \(telegram\) connected/);
  expect((await json("doctor")).checks).toContainEqual({
    name: "Channel",
    status: "ok",
    detail: "phone is @the_bot, and is connected",
  });

  const config = join(home, "config.yaml");
  put(config, readFileSync(config, "utf8").replace(TOKEN, "1:a-revoked-token"));
  await until(async () => expect(await text("channels")).toMatch(/failing.*401.*Check the channel's token/));
  await daemon.kill("SIGKILL");
  expect(await json("channels")).toMatchObject([{ status: "off" }]);
});

it("adds nothing when the token is wrong", async () => {
  const phone = await telegram();
  const { piped, json } = setUp({ agents });
  const { code, stderr } = await piped(
    "1:wrong-token\n",
    "channels",
    "add",
    "telegram",
    "--api-url",
    phone.entry.api_url,
  );
  expect([code, stderr, await json("channels")]).toEqual([1, expect.stringContaining("401"), []]);
});

it("takes an owner out of the config, at once, and keeps the comments", async () => {
  const phone = await telegram();
  const { json, atn, serve, home } = setUp({ agents });
  const entry = `{ type: telegram, token: "${TOKEN}", api_url: "${phone.entry.api_url}", agent: boss, owners: [4711, "12"] }`;
  put(join(home, "config.yaml"), `\ufeff# Mine.\r\nchannels:\r\n  phone: ${entry}\r\n`);
  await serve();
  expect(await atn("channels", "unpair", "phone")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("4711, 12"),
  });
  expect(await json("channels", "unpair", "phone", "4711")).toEqual({ name: "phone", unpaired: "4711" });
  expect(await json("channels")).toMatchObject([{ owners: ["12"] }]);
  expect(readFileSync(join(home, "config.yaml"), "utf8")).toMatch(/# Mine.*owners: \["12"\]/s);
});
