/** What ATN keeps for the whole home, behind one link in the sidebar. */
import "./manage.css";
import { Page } from "../shell/page.tsx";
import { SECTIONS, type Section } from "../state/route.ts";
import { Channels } from "./channels.tsx";
import { Hosts } from "./hosts.tsx";
import { Memory } from "./memory.tsx";
import { Reminders } from "./reminders.tsx";

const VIEWS = {
  memory: ["Memory", Memory],
  reminders: ["Reminders", Reminders],
  channels: ["Channels", Channels],
  hosts: ["Allowed hosts", Hosts],
} as const;

export function Manage({ section }: { section: Section }) {
  const [title, View] = VIEWS[section];
  const tabs = (
    <nav className="tabs" aria-label="Sections">
      {SECTIONS.map((each) => (
        <a key={each} href={`#/${each}`} aria-current={each === section ? "page" : undefined}>
          {VIEWS[each][0]}
        </a>
      ))}
    </nav>
  );
  return (
    <Page title={title} tabs={tabs}>
      <View />
    </Page>
  );
}
