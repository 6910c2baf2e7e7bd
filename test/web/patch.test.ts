import { expect, it } from "vitest";
import { filesIn } from "../../web/src/changes/patch.ts";

it("does not show a diff's remark on a missing line break as a line of the file", () => {
  const [{ blocks }] = filesIn("diff --git a/a b/a\n@@ -0,0 +1 @@\n+Two\n\\ No newline at end of file\n");
  expect(blocks.map(({ kind }) => kind)).toEqual(["gap", "added", "gap"]);
});
