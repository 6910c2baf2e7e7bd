import { expect, it } from "vitest";
import { workbench } from "../../test/support/workbench.ts";
import { readSuite } from "./suite.ts";

const TASK = "tasks:\n  - name: a\n    message: Go.\n    check: 'true'\n";
const read = (text) => readSuite(workbench({ "suite.yaml": text }).at("suite.yaml"));

it.each([
  ["", "suite.yaml: tasks: it is missing"],
  ["tasks: [", "suite.yaml:1:"],
  [TASK.replace("check", "chekc"), 'suite.yaml:4: tasks.0: unknown key "chekc". Did you mean "check"?'],
  [TASK.replace("message", "prompt"), 'unknown key "prompt"'],
  [`${TASK}    timeout: soon`, "suite.yaml:5: tasks.0.timeout: expected a number of seconds"],
  [`${TASK}    folder: nowhere`, /suite.yaml:5: tasks.0.folder: .*nowhere is not a folder/],
  [`${TASK}    files:\n      ../out: x`, "suite.yaml:6: tasks.0.files.../out: expected the path of a file inside"],
  [`${TASK}    files: { /etc/x: x }`, "expected the path of a file inside"],
  [`${TASK}    files: { a: x, a/b: y }`, "it is both a file and the folder of another"],
  [TASK + TASK.slice(7), 'suite.yaml:5: tasks.1.name: two tasks are named "a"'],
])("says where and why a suite is wrong: %j", (text, message) => {
  expect(() => read(text)).toThrow(message);
});

it("names a suite that is not there", () => {
  expect(() => readSuite("nowhere.yaml")).toThrow("nowhere.yaml: there is no such file");
});

it("takes a file's text as it is spelled", () => {
  expect(read(`${TASK}    files: { n: 1.10, empty: "" }`).tasks[0].files).toEqual({ n: "1.10", empty: "" });
});
