import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { inOrder, never, thinker, tool, use } from "../../support/script.ts";
import { eventually, feedOf, follow, open, press, sees } from "../browser.ts";

const files = { "a.txt": "one\ntwo\n", "old.txt": "old\n" };
const EDITS = "printf 'one\\n<b>2</b>\\n' > a.txt; rm old.txt; echo new > new.txt";

/** A run has changed, deleted and added a file, and the page shows its diff. */
async function openDiff(command = EDITS, prepare = (_) => {}) {
  const { d, page } = await open({
    files,
    agents: { boss: thinker("boss"), other: thinker("other") },
    roles: { boss: inOrder(use(tool("bash", { command })), "Done."), other: never },
  });
  prepare(d);
  await d.run("boss");
  await follow(feedOf(page), /files? changed/);
  await page.locator(".changed-file").first().waitFor();
  const dialog = page.getByRole("dialog");
  return {
    d,
    page,
    dialog,
    read: (name) => (existsSync(join(d.dir, name)) ? readFileSync(join(d.dir, name), "utf8") : null),
    file: (name) => page.locator(".changed-file").filter({ has: page.getByRole("button", { name }) }),
    confirm: (verb) => press(page, verb).then(() => press(dialog, verb)),
  };
}

export const changes = () =>
  describe("a run's changes", () => {
    it("are a diff that can be undone and redone", async () => {
      const { page, read, file, confirm } = await openDiff();
      expect(await file("a.txt").locator("del, ins").allTextContents()).toEqual(["+1", "−1", "− two", "+ <b>2</b>"]);
      await sees(file("old.txt"), "Deleted");
      await sees(file("new.txt"), "Added");
      await confirm("Undo");
      await sees(page, "Restored 3 files.");
      expect(["a.txt", "old.txt", "new.txt"].map(read)).toEqual(["one\ntwo\n", "old\n", null]);
      await page.goBack();
      await follow(page, "3 files changed · undone");
      await confirm("Redo");
      await sees(page, "Restored 3 files.");
      expect(["old.txt", "new.txt"].map(read)).toEqual([null, "new\n"]);
    });

    it("name a file that undo kept, also after a reload, and overwrite it only when asked", async () => {
      const { d, page, dialog, read, file, confirm } = await openDiff();
      writeFileSync(join(d.dir, "a.txt"), "mine\n");
      await confirm("Undo");
      await sees(page, "Restored 2 files. Kept: a.txt.");
      expect(read("a.txt")).toBe("mine\n");
      await page.reload();
      await press(file("a.txt"), "Undo it anyway");
      await press(dialog, "Overwrite");
      await eventually(() => read("a.txt")).toBe(files["a.txt"]);
      await page.locator(".kept").waitFor({ state: "detached" });
    });

    it("are not undone while work is open there, or before the owner has seen that HEAD moved", async () => {
      const git = ({ dir }, ...args) =>
        execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], { cwd: dir });
      const { d, page, dialog, read } = await openDiff(EDITS, (d) => git(d, "init", "-q"));
      await d.start("other");
      await press(page, "Undo");
      // A refusal has the page read the diff again, which must be over before HEAD moves.
      await Promise.all([page.waitForResponse(/\/diff\b/), press(dialog, "Undo")]);
      await sees(dialog, "is still at work");
      await d.call("interrupt_agent", { agent_id: "other" });
      git(d, "commit", "-q", "--allow-empty", "-m", "Later");
      await press(dialog, "Undo");
      await sees(dialog, "Only files change");
      expect(read("new.txt")).toBe("new\n");
      await press(dialog, "Undo");
      await sees(page, "Restored 3 files.");
    });

    it("keep each file's lines under its own name, whatever the files hold", async () => {
      const command = String.raw`printf 'x\rdiff --git a/z b/z\n++ b\n' > "0 a
b"; printf '\0\1' > blob; chmod 755 old.txt; seq 500 > tall`;
      const { file } = await openDiff(command);
      expect(await file("0 a").locator("pre").textContent()).toBe("+ x\\rdiff --git a/z b/z\n+ ++ b");
      await sees(file("blob"), "It is not text.");
      await sees(file("old.txt"), "Its mode is now 100755.");
      expect(await file("tall").locator("pre").count()).toBe(0);
      await file("tall").getByRole("button").click();
      await sees(file("tall"), "+ 500");
    });

    it("get a tab once there are any, which stays on its run when a later one ends", async () => {
      const write = (path) => use(tool("write_file", { path, content: "x" }));
      const { d, page } = await open({ roles: { boss: inOrder("Hi.", write("first"), "1", write("second"), "2") } });
      await d.run("boss");
      await sees(page, "Run 1 completed");
      expect(await page.getByRole("link", { name: /change/i }).count()).toBe(0);
      await d.run("boss");
      await follow(page, "Changes");
      await sees(page, "first");
      await d.run("boss");
      await press(page, "Run 2, or another");
      await page.getByRole("menuitemradio", { name: "Run 3" }).click();
      await sees(page, "second");
    });
  });
