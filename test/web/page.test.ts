/** Every suite runs from this one file, so that they share one browser. */
import { afterAll, beforeAll } from "vitest";
import { requires } from "../support/requires.ts";
import { closeBrowser, openBrowser } from "./browser.ts";
import { access } from "./suites/access.ts";
import { approvals } from "./suites/approvals.ts";
import { attention } from "./suites/attention.ts";
import { changes } from "./suites/changes.ts";
import { charts } from "./suites/charts.ts";
import { control } from "./suites/control.ts";
import { conversations } from "./suites/conversations.ts";
import { editing } from "./suites/editing.ts";
import { errandAccess } from "./suites/errand-access.ts";
import { feed } from "./suites/feed.ts";
import { forms } from "./suites/forms.ts";
import { manage } from "./suites/manage.ts";
import { progress } from "./suites/progress.ts";
import { signIn } from "./suites/sign-in.ts";
import { strain } from "./suites/strain.ts";
import { supervising } from "./suites/supervising.ts";
import { text } from "./suites/text.ts";
import { tree } from "./suites/tree.ts";
import { typedText } from "./suites/typed.ts";
import { windows } from "./suites/windows.ts";

requires("chromium")("the web page", () => {
  beforeAll(openBrowser);
  afterAll(closeBrowser);
  for (const suite of [
    tree,
    feed,
    text,
    typedText,
    conversations,
    windows,
    control,
    supervising,
    editing,
    forms,
    approvals,
    signIn,
    strain,
    access,
  ])
    suite();
  for (const suite of [changes, progress, attention, manage, errandAccess]) suite();
  charts();
});
