import "./ui/theme.css";
import "./ui/controls.css";
import "./ui/overlays.css";
import { createRoot } from "react-dom/client";
import { openSession } from "./api/session.ts";
import { connect } from "./live/connection.ts";
import { App } from "./shell/app.tsx";
import { followAttention } from "./state/attention.ts";
import { followFleet } from "./state/fleet.ts";
import { followPreferences } from "./state/preferences.ts";
import { followRoster } from "./state/roster.ts";
import { followAddress } from "./state/route.ts";
import { followWindows, isPopOut } from "./state/windows.ts";

followPreferences();
const hasToken = await openSession();
followAddress();
followWindows();
if (hasToken) {
  connect();
  followFleet(!isPopOut);
  followRoster(!isPopOut);
  followAttention();
}
createRoot(document.getElementById("root") as HTMLElement).render(<App />);
