import type { ChannelEntry } from "../core/config.ts";
import type { Http } from "./http.ts";
import type { Service } from "./service.ts";

/** Loads only the library of the service that is used. */
export async function openService(entry: ChannelEntry, http: Http): Promise<Service> {
  switch (entry.type) {
    case "telegram":
      return (await import("./telegram.ts")).telegram(entry, http);
    case "slack":
      return (await import("./slack.ts")).slack(entry, http);
    case "ntfy":
      return (await import("./ntfy.ts")).ntfy(entry, http);
  }
}
