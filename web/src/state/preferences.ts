import { create } from "zustand";
import { persist } from "zustand/middleware";

export interface Frame {
  left: number;
  top: number;
  width: number;
  height: number;
}

interface Preferences {
  theme: "system" | "light" | "dark";
  layout: "maximised" | "docked";
  /** No notifications, even if the browser allows them. */
  isMuted?: boolean;
  /** Where each agent's pop-out last was, the most recent last. */
  frames: [id: string, frame: Frame][];
}

const KEY = "atn.preferences";

export const usePreferences = create(
  persist<Preferences>(() => ({ theme: "system", layout: "maximised", frames: [] }), { name: KEY }),
);

export function followPreferences(): void {
  const paint = ({ theme }: Preferences) => {
    document.documentElement.dataset.theme = theme;
  };
  paint(usePreferences.getState());
  usePreferences.subscribe(paint);
  addEventListener("storage", ({ key }) => key === KEY && usePreferences.persist.rehydrate());
}
