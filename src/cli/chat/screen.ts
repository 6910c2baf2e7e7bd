/** The window of a chat: the transcript, and beneath it the tree at work, the editor or a choice, and a status line. */
import {
  type AutocompleteProvider,
  type Component,
  Editor,
  getKeybindings,
  isKeyRelease,
  type KeyId,
  matchesKey,
  ProcessTerminal,
  ScrollView,
  TuiAltScreen,
  VStack,
} from "@earendil-works/pi-tui";
import { clean, cyan, type Text, yellow } from "../terminal/text.ts";
import { type Choice, type Chooser, type Chosen, createChooser } from "./choice.ts";
import type { Item } from "./items.ts";
import type { Theme } from "./theme.ts";
import { createTranscript } from "./transcript.ts";

/** An Enter that comes sooner than this was pressed before its question could be read. */
const TO_READ_MS = 400;

/** A choice that comes unasked. It waits its turn, and never takes the keyboard from a message that is being typed. */
export interface Prompt extends Choice {
  /** What it is about, which is shown at the end of the transcript. */
  item?: Item;
  onChosen(chosen: Chosen): void;
}

/** What a screen shows, and whom it tells of keys. */
interface Content {
  items(): Item[];
  tree(width: number, height: number): Text[];
  status(width: number): Text;
  completion: AutocompleteProvider;
  /** Oldest first. */
  history: string[];
  onSubmit(text: string): void;
  /** These act only while nothing is typed or being chosen. */
  emptyKeys: Partial<Record<KeyId, () => void>>;
  keys: Partial<Record<KeyId, () => void>>;
}

export interface Screen {
  theme: Theme;
  start(content: Content): void;
  refresh(): void;
  scrollToEnd(): void;
  choose(choice: Choice): Promise<Chosen>;
  /** Returns a function that withdraws it. */
  prompt(prompt: Prompt): () => void;
  /** Puts text in the editor, unless something is being typed there. */
  offer(text: string): void;
  /** Gives the terminal back, and leaves the transcript in its scrollback. */
  close(): void;
}

export function createScreen(theme: Theme): Screen {
  const tui = new TuiAltScreen(new ProcessTerminal(), true, undefined, {
    wheelScrollLines: "auto",
    scrollToEndIndicator: () => theme.row(cyan(" ↓ more below (Ctrl-End) "), 40),
  });
  // Few terminals can send pi-tui's own key for this.
  getKeybindings().setUserBindings({ "tui.altScreen.search": "ctrl+r" });
  const editor = new Editor(tui, theme, { paddingX: 2, autocompleteMaxVisible: 8 });
  let content: Content | undefined;
  let menu: Chooser | undefined;
  let prompts: { item: Item | undefined; chooser: Chooser }[] = [];
  let focus: { on: Component; since: number } = { on: editor, since: 0 };

  const transcript = createTranscript(theme, () => [
    ...(content?.items() ?? []),
    ...(prompts[0]?.item ? [prompts[0].item] : []),
  ]);
  const foot: Component = {
    invalidate: () => editor.invalidate(),
    render(width) {
      if (!content) return [];
      const input = [...focus.on.render(width)];
      if (focus.on === editor) input[1] = theme.row(cyan("› "), 2) + input[1]?.slice(2);
      const waiting = prompts.length - Number(focus.on === prompts[0]?.chooser);
      const advice = focus.on === editor ? " Send or clear your message to answer." : "";
      const note = waiting > 0 && yellow(`${waiting} ${advice ? "" : "more "}waiting for you.${advice}`);
      const room = Math.min(10, Math.floor((tui.terminal.rows - input.length) / (prompts.length ? 5 : 3)));
      const above = ["", ...content.tree(width, room), ...(note ? [note] : [])];
      const height = prompts[0]?.item ? transcript.heightOf(prompts[0].item, width) : 0;
      if (height >= tui.terminal.rows - above.length - input.length) {
        above.push(yellow(`The request has ${height} lines, and not all are in view. PgUp shows its start.`));
      }
      return [...above.map((line) => theme.row(line, width)), ...input, theme.row(content.status(width), width)];
    },
  };

  function refresh(): void {
    const on = menu ?? (editor.getText() ? undefined : prompts[0]?.chooser) ?? editor;
    if (on !== focus.on) {
      focus = { on, since: performance.now() };
      tui.setFocus(on);
      // Nobody should answer what they cannot see.
      if (on === prompts[0]?.chooser) tui.scrollToBottom();
    }
    tui.requestRender();
  }

  function suspend(): void {
    tui.stop({ preserveScreen: true });
    // The whole job, so that a launcher above stops too. This returns when the job is continued.
    process.kill(0, "SIGTSTP");
    tui.start();
    tui.requestRender(true);
  }

  function actionFor(key: string): (() => void) | undefined {
    const among = (keys: Content["keys"] = {}) =>
      Object.entries(keys).find(([name]) => matchesKey(key, name as KeyId))?.[1];
    const always = among({ "ctrl+z": suspend, "ctrl+o": transcript.toggleAll });
    if (always) return always;
    if (menu) return among({ "ctrl+c": () => menu?.handleInput?.("\x1b") });
    const chooser = focus.on === editor ? undefined : prompts[0]?.chooser;
    if (chooser) {
      const isTooSoon = performance.now() - focus.since < TO_READ_MS;
      const cancel = () => (chooser.typed ? chooser.clear() : chooser.handleInput?.("\x1b"));
      return (
        among({ "ctrl+c": cancel, ...(isTooSoon && { enter: chooser.clear }) }) ??
        (matchesKey(key, "escape") ? undefined : among(content?.keys))
      );
    }
    if (editor.isShowingAutocomplete() && matchesKey(key, "escape")) return undefined;
    return (
      among(editor.getText() ? { "ctrl+c": () => editor.setText("") } : content?.emptyKeys) ?? among(content?.keys)
    );
  }

  function close(): void {
    if (!content) return;
    const { items } = content;
    content = undefined;
    tui.setLayoutRoot(createTranscript(theme, items));
    tui.stop();
  }

  return {
    theme,
    refresh,
    close,
    scrollToEnd: () => tui.scrollToBottom(),
    start(given) {
      content = given;
      for (const text of given.history) editor.addToHistory(clean(text));
      editor.setAutocompleteProvider(given.completion);
      editor.onChange = refresh;
      editor.onSubmit = (text) => {
        if (!text) return;
        editor.addToHistory(text);
        tui.scrollToBottom();
        given.onSubmit(text);
      };
      tui.addInputListener((key) => {
        // The search box is an overlay, and has keys of its own.
        const act = isKeyRelease(key) || tui.hasOverlay() ? undefined : actionFor(key);
        if (!act) return undefined;
        act();
        refresh();
        return { consume: true };
      });
      tui.setLayoutRoot(
        new VStack([
          { component: new ScrollView(transcript, { follow: "end", primary: true }), basis: 0, grow: 1, minSize: 1 },
          { component: foot, basis: "auto", shrink: 1, minSize: 1 },
        ]),
      );
      tui.setFocus(focus.on);
      tui.start();
    },
    choose(choice) {
      return new Promise((resolve) => {
        menu = createChooser(theme, choice, (chosen) => {
          menu = undefined;
          refresh();
          resolve(chosen);
        });
        refresh();
      });
    },
    prompt(prompt) {
      function withdraw(): void {
        prompts = prompts.filter((each) => each.chooser !== chooser);
        refresh();
      }
      const chooser = createChooser(theme, prompt, (chosen) => {
        withdraw();
        prompt.onChosen(chosen);
      });
      prompts.push({ item: prompt.item, chooser });
      refresh();
      return withdraw;
    },
    offer(text) {
      if (!editor.getText()) editor.setText(clean(text));
      refresh();
    },
  };
}
