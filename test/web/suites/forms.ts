import { describe, expect, it } from "vitest";
import { script, thinker } from "../../support/script.ts";
import { eventually, follow, open, press, sees, shows } from "../browser.ts";

const field = (within, label) => within.getByLabel(label, { exact: true });
const faultOf = (within, label) => field(within, label).locator("..").getByRole("alert");
const step = (page, index) => page.getByRole("group", { name: `Step ${index}` });
const definitionOf = async (d, agent_id) => (await d.call("get_agent", { agent_id })).definition;
const thought = (config = {}) => ({ type: "cognitive", config: { prompt: "Think.", ...config } });

async function addStep(page, type) {
  await press(page, "Add a step");
  await page.getByRole("menuitem", { name: new RegExp(`^${type}`) }).click();
}

const isUncovered = (locator) =>
  locator.evaluate((element) => {
    const { left, top, bottom } = element.getBoundingClientRect();
    return [top + 2, bottom - 2].every((y) => element.contains(document.elementFromPoint(left + 30, y)));
  });

export const forms = () =>
  describe("the editor", () => {
    it("keeps what was typed over a visit to the inbox and a reload, until it is discarded", async () => {
      const { page } = await open();
      await follow(page, "Settings");
      await field(page, "Task").fill("Half a thought");
      await follow(page, "New agent");
      await shows(page, "New agent");
      await field(page, "Name").fill("Unborn");
      await follow(page, "Inbox");
      await shows(page, "Inbox");
      await page.goBack();
      expect(await field(page, "Name").inputValue()).toBe("Unborn");
      await page.goBack();
      await page.reload();
      expect(await field(page, "Task").inputValue()).toBe("Half a thought");
      await press(page, "Discard changes");
      expect(await field(page, "Task").inputValue()).toBe("");
    });

    it("creates and runs once, when the answer was lost and the form is sent again from another visit", async () => {
      const { d, page } = await open();
      await follow(page, "New agent");
      await field(page, "Task").fill("Only once.");
      await page.route("**/api/agents", (route) => route.fetch().then(() => route.abort()), { times: 1 });
      await press(page, "Create and run");
      await sees(page.locator("form"), "cannot be reached");
      await page.reload();
      await press(page, "Create and run");
      await shows(page, "Only once.");
      expect((await d.call("list_agents")).map(({ id }) => id)).toEqual(["boss", "user.1"]);
      await follow(page, "New agent");
      expect(await field(page, "Task").inputValue()).toBe("");
    });

    it("refuses an unknown key, with the error in view by its field at 1280 × 800", async () => {
      const { d, page } = await open({ browser: { viewport: { width: 1280, height: 800 } } });
      await follow(page, "Settings");
      await field(page, "Instructions").fill("A line.\n".repeat(8));
      await field(page, "Other fields").fill("colour: red\nmax_turns: many\n");
      await field(page, "Schedule").fill("sometimes");
      await press(page, "Save");
      await sees(faultOf(page, "Schedule"), "schedule");
      await sees(faultOf(page, "Other fields"), /max_turns: expected.*unknown key "colour"/s);
      await field(page, "Schedule").fill("");
      await field(page, "Other fields").fill("colour: red");
      await field(page, "Name").press("Enter");
      await sees(faultOf(page, "Other fields"), "would not be saved");
      await eventually(() => isUncovered(faultOf(page, "Other fields"))).toBe(true);
      expect((await definitionOf(d, "boss")).system_prompt).not.toContain("A line.");
    });

    it("builds a pipeline step by step, with each of the schema's errors by its field", async () => {
      const { d, page } = await open();
      await follow(page, "New agent");
      await field(page, "Instructions").fill("Not for a pipeline.");
      await press(page, "Pipeline");
      await field(page, "Id").fill("line");
      await press(page, "Create");
      await sees(page, "A pipeline needs a step.");
      await addStep(page, "script");
      await addStep(page, "script");
      await field(step(page, 0), "Command").fill("tr a-z A-Z");
      await step(page, 0).getByText("Options").click();
      await field(step(page, 0), "Timeout").fill("soon");
      await press(page, "Create");
      await faultOf(step(page, 0), "Timeout").waitFor();
      await sees(faultOf(step(page, 1), "Command"), "missing");
      await field(step(page, 0), "Timeout").fill("5s");
      await field(step(page, 1), "Command").fill("echo quiet");
      await press(step(page, 1), "Move up");
      await press(page, "Create");
      await shows(page, "line");
      expect((await d.run("line")).output.stdout).toBe("QUIET");
      expect(await definitionOf(d, "line")).not.toHaveProperty("system_prompt");
    });

    it("changes one field of a step and leaves the rest as it was, and the model is given it", async () => {
      const post = { type: "message", config: { target: "user", data: { count: "7", none: [] } } };
      const steps = [thought({ provider: ["main", "spare"], max_turns: 3 }), script("true"), post];
      const { d, page } = await open({ agents: { boss: { steps } }, roles: { critic: "Fine." } });
      await follow(page, "Settings");
      await field(step(page, 0), "Instructions").fill(thinker("critic").system_prompt);
      expect(await field(page, "Instructions").count()).toBe(1);
      await field(step(page, 0), "Max turns").fill("4");
      await press(step(page, 1), "Remove step");
      await field(page, "Other fields").fill("system_prompt: Unheard.");
      await press(page, "Save");
      await sees(faultOf(page, "Other fields"), "no effect in a pipeline");
      await field(page, "Other fields").fill("");
      await press(page, "Save");
      await sees(page, "Saved.");
      const config = { ...steps[0].config, max_turns: 4, system: thinker("critic").system_prompt };
      expect((await definitionOf(d, "boss")).steps).toEqual([{ type: "cognitive", config }, post]);
      expect((await d.run("boss")).output.text).toBe("Fine.");
    });

    it("offers a pipeline a model only if a step would use it", async () => {
      const agents = {
        boss: { steps: [thought({ provider: "spare" })] },
        mixed: { steps: [thought({ provider: "spare" }), thought()] },
      };
      const { d, page } = await open({ agents });
      await sees(page, "Models are set in its steps");
      expect(await page.getByRole("button", { name: /^Model: / }).count()).toBe(0);
      await page.goto(`${d.url}/#/agents/mixed`);
      await press(page, /^Model: /);
      await sees(page, "Not for the 1 step with a model of its own");
    });

    it("loses no fallback when one of them, or the default, is chosen as the model", async () => {
      const { d, page } = await open({
        agents: { boss: thinker("boss", { provider: ["spare:big", "spare:small", "spare:tiny"] }) },
      });
      const chain = async () => (await definitionOf(d, "boss")).provider;
      await press(page, "Model: big");
      await page.getByRole("menuitemradio", { name: "spare:tiny" }).click();
      await eventually(chain).toEqual(["spare:tiny", "spare:small", "spare:big"]);
      await press(page, "Model: tiny");
      await page.getByRole("menuitemradio", { name: "Default" }).click();
      await eventually(chain).toEqual(["main:scripted", "spare:small", "spare:big"]);
    });
  });
