import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, inject, it, onTestFinished } from "vitest";
import { parseConfig } from "../../src/definitions/config.ts";
import { openRuntime } from "../../src/runtime/runtime.ts";
import { postgresBackend } from "../../src/store/postgres/backend.ts";
import { cuttable } from "../support/backend.ts";
import { manualClock } from "../support/clock.ts";
import { newDatabase } from "../support/postgres.ts";
import { roleModel, tempFolder, thinker } from "../support/world.ts";
import { until } from "./support.ts";
import { telegram } from "./telegram.ts";

describe.runIf(inject("postgres"))("a channel in a cluster", () => {
  it("is held by one node, and by another once that has died or stopped", async () => {
    const phone = await telegram();
    const { url, drop } = await newDatabase(inject("postgres"));
    onTestFinished(drop);
    const clock = manualClock();
    const model = roleModel({ boss: ({ turn }) => `Answer ${turn}` });
    const config = { providers: { main: {} }, sandbox: false, channels: { phone: { ...phone.entry, agent: "boss" } } };
    const nodes: any = {};
    for (const name of ["x", "y", "z"]) {
      const home = join(tempFolder(), name);
      mkdirSync(home);
      const backend = cuttable(await postgresBackend(url, name));
      const parts = { agents: [thinker("boss", { id: "boss" })], models: { main: model.as(name) }, onWarning() {} };
      const atn = await openRuntime({ home, env: {}, settings: parseConfig(config, {}), backend, clock, ...parts });
      onTestFinished(atn.close);
      await atn.host({ daemon: true, canAsk: () => true, onFault() {} });
      nodes[name] = { atn, backend };
    }
    const health = async () => (await Object.values<any>(nodes)[0].atn.call("list_channels", {}))[0];
    const connections = () => phone.calls.filter(({ method }) => method === "getMe").length;

    async function talk(turn) {
      phone.say("Hello.");
      await until(async () => {
        await clock.advance(200);
        return phone.sent.length > turn && !phone.unconfirmed() && !(await health()).unsent;
      });
      expect(connections()).toBe(turn + 1);
      const { node } = await health();
      const held = nodes[node];
      delete nodes[node];
      return held;
    }

    const first = await talk(0);
    first.backend.cut();
    await first.atn.close();
    await (await talk(1)).atn.close();
    await talk(2);
    expect(phone.sent.map(({ text }) => text)).toEqual(["Answer 0", "Answer 1", "Answer 2"]);
  });
});
