import { Smartphone } from "lucide-react";
import { useEffect, useState } from "react";
import { call } from "../api/session.ts";
import type { ResultOf } from "../api/types.ts";
import { useAction } from "../state/use-action.ts";
import { useCall } from "../state/use-call.ts";
import { Empty, Problem, Who } from "../ui/controls.tsx";
import { capital, plural, when } from "../ui/format.ts";
import { Removal } from "./parts.tsx";

type Channel = ResultOf<"list_channels">[number];

/** More often than the other lists, since the owner is watching for a pairing to show. */
const EVERY_MS = 1500;

const SERVICES = { telegram: "Telegram", slack: "Slack", ntfy: "ntfy" };

function Pairing({ name, owners }: { name: string; owners: string[] }) {
  const [offer, setOffer] = useState<ResultOf<"pair_channel"> & { owners: string[] }>();
  const { run, isBusy, problem } = useAction();
  const pair = async () => setOffer({ ...(await call("pair_channel", { name })), owners });
  if (offer && owners.some((owner) => !offer.owners.includes(owner))) setOffer(undefined);
  useEffect(() => {
    if (!offer) return;
    const timer = setTimeout(setOffer, Date.parse(offer.expires_at) - Date.now(), undefined);
    return () => clearTimeout(timer);
  }, [offer]);

  return (
    <>
      <div role="status">
        {offer && (
          <div className="pairing">
            <code>{offer.code}</code>
            <p>
              Send this to the bot in a private chat, by {when(offer.expires_at)}. Whoever sends it first is the owner
              there, and can do all that the agent can.
            </p>
          </div>
        )}
      </div>
      <Problem text={problem} />
      <button type="button" className="button" aria-disabled={isBusy} onClick={() => run(pair)}>
        {offer ? "New code" : "Pair a user"}
      </button>
    </>
  );
}

function Owners({ name, owners }: { name: string; owners: string[] }) {
  if (!owners.length) return <p className="faint">Nobody is paired, so it answers nobody.</p>;
  return (
    <ul className="records" aria-label="Owners">
      {owners.map((user) => (
        <li key={user}>
          <div>User {user}</div>
          <Removal label="Unpair" question={`Unpair ${user}?`} action={() => call("unpair_channel", { name, user })}>
            <p>
              This user can no longer talk to the agent on {name} or answer requests there, and gets no more of your
              inbox.
            </p>
          </Removal>
        </li>
      ))}
    </ul>
  );
}

function ChannelCard({ channel: { name, type, agent, status, problem, owners, unsent } }: { channel: Channel }) {
  return (
    <article className="channel" aria-label={name}>
      <header>
        <h2>{name}</h2>
        <span className="tag">{SERVICES[type]}</span>
        <span className="health" data-health={status}>
          {capital(status)}
        </span>
      </header>
      <p className="faint">
        {agent ? (
          <>
            <Who id={agent} /> answers here.
          </>
        ) : (
          "It carries your inbox out, and needs no pairing."
        )}
        {unsent > 0 && ` ${plural(unsent, "message")} not sent yet.`}
      </p>
      <Problem text={problem ?? undefined} />
      {owners && <Owners name={name} owners={owners} />}
      {owners && <Pairing name={name} owners={owners} />}
    </article>
  );
}

export function Channels() {
  const { data, error } = useCall("list_channels", {}, () => false, EVERY_MS);
  return (
    <>
      <p className="intro">
        Talk to an agent from Telegram or Slack, and get your inbox there or on ntfy. To add one, run{" "}
        <code>atn channels add telegram phone</code>, or the same with <code>slack</code> or <code>ntfy</code>.
      </p>
      <Problem text={error?.message} />
      <div className="stack">
        {data?.map((channel) => (
          <ChannelCard key={channel.name} channel={channel} />
        ))}
      </div>
      {data?.length === 0 && <Empty icon={Smartphone} title="No channels yet" />}
    </>
  );
}
