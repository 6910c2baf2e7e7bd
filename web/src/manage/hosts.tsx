import { Globe } from "lucide-react";
import { call } from "../api/session.ts";
import { useCall } from "../state/use-call.ts";
import { Empty, Problem } from "../ui/controls.tsx";
import { when } from "../ui/format.ts";
import { Spelled } from "../ui/spelled.tsx";
import { EVERY_MS, Removal } from "./parts.tsx";

export function Hosts() {
  const { data, error } = useCall("list_hosts", {}, ({ type }) => type === "approval.answered", EVERY_MS);
  return (
    <>
      <p className="intro">Work in a folder reaches these hosts without asking you.</p>
      <Problem text={error?.message} />
      {[...Map.groupBy(data ?? [], ({ workspace }) => workspace)].map(([workspace, hosts]) => (
        <div key={workspace}>
          <h2 className="section-title">
            <Spelled text={workspace} />
          </h2>
          <ul className="records">
            {hosts.map(({ host, created_at }) => (
              <li key={host}>
                <div>
                  <Spelled text={host} />
                  <p className="faint">Allowed {when(created_at)}</p>
                </div>
                <Removal
                  label="Revoke"
                  question={`Revoke ${host}?`}
                  action={() => call("revoke_host", { host, workspace })}
                >
                  <p>Agents that work in this folder must ask for it again.</p>
                </Removal>
              </li>
            ))}
          </ul>
        </div>
      ))}
      {data?.length === 0 && (
        <Empty icon={Globe} title="No host is always allowed">
          <p>A host appears here when you answer a request with “Always in this workspace”.</p>
        </Empty>
      )}
    </>
  );
}
