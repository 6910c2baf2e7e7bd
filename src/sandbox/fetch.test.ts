import { describe, expect, it } from "vitest";
import { LIMITS, makeMachine, serve } from "../../test/support/machine.ts";
import { isPublic } from "./addresses.ts";
import { entryFor, isListed } from "./hosts.ts";

const get = (url: string, network: string[] = []) =>
  makeMachine().agent("project", { network }).fetch(url, LIMITS.signal);
const redirectTo = (location: string) => serve((_, response) => response.writeHead(302, { location }).end());

describe("fetch", () => {
  it.each(["127.0.0.1", "localhost", "127.1", "0x7f000001", "[::ffff:127.0.0.1]"])(
    "does not reach %s",
    async (name) => {
      const { port, visits } = await serve();
      await expect(get(`http://${name}:${port}/`)).rejects.toThrow(/private or local address/);
      expect(visits).toEqual([]);
    },
  );

  it("follows a redirect only to a host in network", async () => {
    const target = await serve();
    const first = await redirectTo(`http://localhost:${target.port}/`);
    await expect(get(first.url, [first.host])).rejects.toThrow(`localhost:${target.port}`);
    expect(target.visits).toEqual([]);
    expect(await (await get(first.url, [first.host, "localhost"])).text()).toBe("hello");
  });

  it("speaks only HTTP, also after a redirect", async () => {
    await expect(get("data:text/plain,hello")).rejects.toThrow(/not a web address/);
    const { url, host } = await redirectTo("data:text/plain,hello");
    await expect(get(url, [host])).rejects.toThrow(/not a web address/);
  });
});

describe("an address", () => {
  it.each(["8.8.8.8", "172.32.0.1", "2606:4700::1111", "::ffff:8.8.8.8", "64:ff9b::808:808"])(
    "%s is public",
    (address) => {
      expect(isPublic(address)).toBe(true);
    },
  );

  it.each([
    ...["0.0.0.0", "10.1.2.3", "100.100.100.200", "127.9.9.9", "168.63.129.16", "169.254.169.254", "172.16.0.1"],
    ...["192.0.0.192", "192.168.1.1", "198.18.0.1", "224.0.0.1", "255.255.255.255", "::", "::1", "::7f00:1", "fec0::1"],
    ...["::ffff:10.0.0.1", "64:ff9b::a00:1", "64:ff9b:1::1", "2002:7f00:1::", "fd00:ec2::254", "fe80::1%eth0", "name"],
  ])("%s is not public", (address) => {
    expect(isPublic(address)).toBe(false);
  });

  it("is not public when it is the machine's own", () => {
    expect(isPublic("::ffff:8.8.8.8", ["8.8.8.8"])).toBe(false);
  });
});

it.each([
  ["example.com", "Example.com.", 443, true],
  ["example.com", "www.example.com", 443, false],
  ["*.example.com", "a.b.example.com", 22, true],
  ["*.example.com", "badexample.com", 443, false],
  ["localhost:3000", "localhost", 3001, false],
  ["[::1]:3000", "::1", 3000, true],
])("the entry %s, for %s port %i, gives %s", (entry, host, port, expected) => {
  expect(isListed([entry], host, port)).toBe(expected);
  expect(isListed([entryFor(host, port)], host, port)).toBe(true);
});
