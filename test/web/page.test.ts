/** Every suite runs from this one file, so that they share one browser. */
import { afterAll, beforeAll } from "vitest";
import { requires } from "../support/requires.ts";
import { closeBrowser, openBrowser } from "./browser.ts";
import { access } from "./suites/access.ts";
import { approvals } from "./suites/approvals.ts";
import { control } from "./suites/control.ts";
import { conversations } from "./suites/conversations.ts";
import { editing } from "./suites/editing.ts";
import { feed } from "./suites/feed.ts";
import { signIn } from "./suites/sign-in.ts";
import { strain } from "./suites/strain.ts";
import { text } from "./suites/text.ts";
import { tree } from "./suites/tree.ts";
import { typedText } from "./suites/typed.ts";
import { windows } from "./suites/windows.ts";

requires("chromium")("the web page", () => {
  beforeAll(openBrowser);
  afterAll(closeBrowser);
  for (const suite of [tree, feed, conversations, windows, control, editing, approvals, signIn, strain, access])
    suite();
  for (const suite of [text, typedText]) suite();
});
