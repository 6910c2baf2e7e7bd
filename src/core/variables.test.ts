import { expect, it } from "vitest";
import { expandVariables } from "./variables.ts";

it.each([
  ["${SET:-b}", "a"],
  ["${UNSET:-b c}/${EMPTY:-d}", "b c/d"],
  ["x${UNSET:-}y", "xy"],
  ["${UNSET:-${SET}/b}", "a/b"],
  ['${UNSET:-{"a":1}}', '{"a":1}'],
  ["${UNSET:-http://a.test:80/$&}", "http://a.test:80/$&"],
  ["${UNSET}", "${UNSET}"],
  ["${POINTS}", "${SET}"],
])("reads %s as %s", (text, value) => {
  expect(expandVariables(text, { SET: "a", EMPTY: "", POINTS: "${SET}" })).toBe(value);
});
