import { readFileSync } from "node:fs";
import { expect, it } from "vitest";

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");
const manual = read("docs/api.md");

it("lists every type of event in docs/api.md, and no other", () => {
  // The types exist only for the compiler, as "a.b" or as `a.${"b" | "c"}`.
  const source = read("src/core/events.ts");
  const families = [...source.matchAll(/`(\w+)\.\${([^}]+)}`/g)];
  const types = [
    ...families.flatMap(([, family, members]) => members.match(/\w+/g).map((member) => `${family}.${member}`)),
    ...source.match(/(?<=")\w+\.\w+(?=")/g),
  ];
  const firstCells = manual.split("\n## Events\n")[1].match(/^\| [^|]+/gm);
  expect(
    firstCells
      .join()
      .match(/(?<=`)\w+\.\w+(?=`)/g)
      .sort(),
  ).toEqual(types.sort());
});
