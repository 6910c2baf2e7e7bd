/** What `atn channels add` says, and asks for, for each service. */
import type { ChannelEntry } from "../core/config.ts";

export interface Setting {
  key: string;
  /** It is taken from here, if that is set. */
  variable: string;
  label: string;
  isOptional?: boolean;
}

const SLACK_MANIFEST = {
  display_information: { name: "ATN" },
  features: {
    app_home: { messages_tab_enabled: true, messages_tab_read_only_enabled: false },
    bot_user: { display_name: "ATN", always_online: true },
    slash_commands: [{ command: "/atn", description: "new, stop, status or usage" }],
  },
  oauth_config: {
    scopes: { bot: ["app_mentions:read", "chat:write", "commands", "files:read", "im:history", "reactions:write"] },
  },
  settings: {
    event_subscriptions: { bot_events: ["app_mention", "message.im"] },
    interactivity: { is_enabled: true },
    socket_mode_enabled: true,
  },
};

export const GUIDES: Record<ChannelEntry["type"], { steps: string[]; settings: Setting[] }> = {
  telegram: {
    steps: [
      "1. In Telegram, open https://t.me/BotFather and send /newbot.",
      "2. Give the bot a name and a username. BotFather answers with its token.",
    ],
    settings: [{ key: "token", variable: "TELEGRAM_TOKEN", label: "The bot's token" }],
  },
  slack: {
    steps: [
      "1. At https://api.slack.com/apps, create an app from this manifest:",
      "",
      JSON.stringify(SLACK_MANIFEST),
      "",
      "2. Under Basic Information, make an app-level token with the scope connections:write.",
      "3. Under Install App, install it in your workspace, which gives the bot's token.",
    ],
    settings: [
      { key: "app_token", variable: "SLACK_APP_TOKEN", label: "The app-level token, xapp-…" },
      { key: "bot_token", variable: "SLACK_BOT_TOKEN", label: "The bot's token, xoxb-…" },
    ],
  },
  ntfy: {
    steps: [
      "Choose a topic on https://ntfy.sh, or on a server of your own.",
      "Whoever knows the name of an open topic can read it. Requests get buttons only on one that needs a token.",
    ],
    settings: [
      { key: "url", variable: "NTFY_URL", label: "The topic's address" },
      { key: "token", variable: "NTFY_TOKEN", label: "Its access token, or nothing", isOptional: true },
    ],
  },
};
