/** A list to choose from, above a line that filters it or takes the user's own words. */
import { type Component, type Focusable, fuzzyFilter, Input, matchesKey, SelectList } from "@earendil-works/pi-tui";
import { dim, type Text, widthOf } from "../terminal/text.ts";
import type { Theme } from "./theme.ts";

const MOST_VISIBLE = 8;

export interface Option {
  value: string;
  label: string;
  description?: string | undefined;
}

export interface Choice {
  title: Text;
  /** Asked at each frame, so the list can change. */
  options(): Option[];
  /** Invites the user's own words. Without it, what is typed filters the list. */
  invitation?: string;
}

/** The value of an option, or the user's own words. With neither, they pressed Esc. */
export interface Chosen {
  value?: string | undefined;
  text?: string;
}

export interface Chooser extends Component, Focusable {
  readonly typed: string;
  clear(): void;
}

export function createChooser(theme: Theme, choice: Choice, onChosen: (chosen: Chosen) => void): Chooser {
  const { title, invitation } = choice;
  const input = new Input({
    prompt: "› ",
    placeholder: invitation ?? "Type to filter",
    placeholderStyle: theme.borderColor,
  });
  let selected: string | undefined;
  const ownWords = () => (invitation ? input.getValue().trim() : "");

  function listNow(width = 80): SelectList | undefined {
    const filter = invitation ? "" : input.getValue();
    const options = fuzzyFilter(choice.options(), filter, ({ label, description = "" }) => `${label} ${description}`);
    if (!options.length) return undefined;
    const plain = (text = "") => theme.row(text, width);
    const items = options.map(({ value, label, description }) => ({
      value,
      label: plain(label),
      description: plain(description),
    }));
    const widest = items.reduce((most, { label }) => Math.max(most, widthOf(label)), 0);
    const column = Math.min(widest + 2, Math.floor(width * 0.6));
    const list = new SelectList(items, MOST_VISIBLE, theme.selectList, {
      minPrimaryColumnWidth: column,
      maxPrimaryColumnWidth: column,
    });
    list.setSelectedIndex(items.findIndex(({ value }) => value === selected));
    return list;
  }

  const chooser: Chooser = {
    focused: false,
    capturesViewportInput: !invitation,
    get typed() {
      return input.getValue();
    },
    clear: () => input.setValue(""),
    invalidate() {},
    render(width) {
      input.focused = chooser.focused;
      const rows = listNow(width)?.render(width) ?? (invitation ? [] : [theme.row(dim("  Nothing matches."), width)]);
      const rule = theme.borderColor("─".repeat(width));
      // Enter would send the words, so no option is marked.
      const options = ownWords()
        ? choice
            .options()
            .slice(0, MOST_VISIBLE)
            .map(({ label }) => theme.row(dim(`  ${label}`), width))
        : rows;
      return [rule, theme.row(title, width), ...options, ...input.render(width), rule];
    },
    handleInput(key) {
      const list = listNow();
      if (matchesKey(key, "escape")) return onChosen({});
      if (matchesKey(key, "enter")) {
        if (ownWords()) return onChosen({ text: ownWords() });
        return list && onChosen({ value: list.getSelectedItem()?.value });
      }
      if ((["up", "down", "pageUp", "pageDown"] as const).some((name) => matchesKey(key, name))) {
        list?.handleInput(key);
        selected = list?.getSelectedItem()?.value;
        return;
      }
      input.handleInput(key);
      if (!invitation) selected = undefined;
    },
  };
  return chooser;
}
