import { Bell, BellOff } from "lucide-react";
import { useState } from "react";
import { canNotify } from "../state/attention.ts";
import { usePreferences } from "../state/preferences.ts";
import { toast } from "../state/toasts.ts";

/** The page asks the browser for leave to notify only when this is pressed. */
export function NotifyButton() {
  const [permission, setPermission] = useState(() => canNotify && Notification.permission);
  const isOn = usePreferences(({ isMuted }) => !isMuted) && permission === "granted";
  if (!permission) return null;

  async function toggle(): Promise<void> {
    usePreferences.setState({ isMuted: isOn });
    if (isOn) return;
    const answer = await Notification.requestPermission();
    setPermission(answer);
    if (answer === "denied") toast("The browser blocks notifications from this page. Allow them in its site settings.");
  }

  return (
    <button type="button" className="button quiet bar-end" aria-pressed={isOn} onClick={toggle}>
      {isOn ? <Bell /> : <BellOff />} Notifications
    </button>
  );
}
