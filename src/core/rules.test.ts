import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { covers, identify, lists, narrow } from "./authority.ts";
import { fit, periodStart } from "./budget.ts";
import { idleAfter, restartAfter, starts } from "./lifecycle.ts";
import { renderMessage } from "./render.ts";
import { createSecrets } from "./secrets.ts";

describe("narrow", () => {
  const connectors = ["git", "git_hub"];
  const TOOLS = ["bash", "read_file", "git", "git_hub", "mcp_git_log", "mcp_git_hub_star"];
  const HOSTS = ["a.example", "A.example:443", "b.a.example", "*.example", "*.a.example:80", "evilexample", "example"];
  const authority = fc.record({ tools: fc.subarray(TOOLS), network: fc.subarray(HOSTS), readOnly: fc.boolean() });

  it("leaves nothing that either side lacks, and every tool that both have", () => {
    const property = fc.property(authority, authority, (asked, ceiling) => {
      const granted = narrow(asked, ceiling, connectors);
      for (const tool of TOOLS.map((name) => identify(name, connectors))) {
        expect(lists(granted.tools, tool)).toBe(lists(asked.tools, tool) && lists(ceiling.tools, tool));
      }
      for (const host of granted.network) {
        for (const { network } of [asked, ceiling]) expect(network.some((pattern) => covers(pattern, host))).toBe(true);
      }
      expect(granted.readOnly).toBe(asked.readOnly || ceiling.readOnly);
    });
    fc.assert(property, { numRuns: 500 });
  });

  it.each([
    ["*.example.com", "api.example.com:443", true],
    ["*.example.com", "example.com", false],
    ["*.example.com", "evilexample.com", false],
    ["example.com:80", "example.com", false],
    ["api.example.com", "*.example.com", false],
  ])("takes %s to cover %s: %s", (pattern, host, expected) => expect(covers(pattern, host)).toBe(expected));
});

describe("fit", () => {
  const cost = ({ input, cache_write, output }) => input + cache_write * 0.25 + output * 5;
  const status = fc.record({
    limit: fc.record({
      scope: fc.constant("a"),
      holder: fc.constant("a"),
      key: fc.constantFrom("tokens", "usd"),
      amount: fc.nat(100_000),
    }),
    spent: fc.nat(50_000),
    held: fc.oneof(fc.constant(0), fc.nat(50_000)),
  });
  const call = fc.record({
    input: fc.integer({ min: 1, max: 20_000 }),
    cap: fc.integer({ min: 1, max: 32_000 }),
    cost: fc.constant(cost),
  });

  it("lets a call go only if its worst case fits every limit, and fails it only if waiting could not help", () => {
    const property = fc.property(call, fc.array(status, { maxLength: 3 }), (call, statuses) => {
      const verdict = fit(call, statuses);
      const alone = fit(
        call,
        statuses.map((each) => ({ ...each, held: 0 })),
      );
      expect(verdict.verdict === "exceeded").toBe(alone.verdict === "exceeded");
      if (verdict.verdict !== "fits") return;
      expect(verdict).toEqual(alone);
      for (const { limit, spent, held } of statuses) {
        const worst = limit.key === "usd" ? call.input * 1.25 + verdict.cap * 5 : call.input + verdict.cap;
        expect(spent + held + worst).toBeLessThanOrEqual(limit.amount);
      }
    });
    fc.assert(property, { numRuns: 2000 });
  });

  it("refuses an unknown price under the owner's own limit in dollars, but not under the built-in one", () => {
    const under = (built_in) =>
      fit({ input: 1, cap: 99, cost: () => undefined }, [
        { limit: { scope: "", holder: "", key: "usd", amount: 1, built_in }, spent: 0, held: 0 },
      ]);
    expect([under(false).verdict, under(true).verdict]).toEqual(["unpriced", "fits"]);
  });

  it.each([
    ["hourly", "2030-03-03T23:00"],
    ["daily", "2030-03-03T00:00"],
    ["weekly", "2030-02-25T00:00"],
    ["monthly", "2030-03-01T00:00"],
  ] as const)("begins a Sunday night's %s period at %s", (period, start) => {
    expect(periodStart(period, Date.parse("2030-03-03T23:59Z"))).toBe(Date.parse(`${start}Z`));
  });
});

describe("the lifecycle", () => {
  it.each([
    ["trigger", "low", "active", false, true],
    ["work", "normal", "active", false, false],
    ["info", "high", "error", false, true],
    ["trigger", "urgent", "stopped", false, false],
    ["trigger", "urgent", "registered", false, false],
    ["work", "low", "completed", true, true],
    ["info", "urgent", "completed", true, false],
  ] as const)(
    "a %s of %s priority, to an agent that is %s (one-shot: %s), starts it: %s",
    (type, priority, idle, one_shot, expected) => {
      expect(starts({ type, priority, quiet: false }, { idle, one_shot })).toBe(expected);
    },
  );

  it("leaves an agent that is off as it is, however its execution ends", () => {
    for (const ending of ["completed", "failed", "killed"] as const) {
      expect(idleAfter({ idle: "stopped", one_shot: false }, {} as any, ending)).toBe("stopped");
    }
  });

  it("forgives only so many failures within the window", () => {
    const policy = { max: 2, within: "10s" };
    expect(restartAfter(policy, [1000, 2000], 10_999, 0)).toBeUndefined();
    expect(restartAfter(policy, [1000, 2000], 11_000, 0)).toEqual({ failures: [2000, 11_000], delay: 1000 });
  });
});

describe("text from outside", () => {
  it("can neither close its message nor open another", () => {
    const piece = fc.constantFrom("<", "/", " ", "\n", "\u200b", "message", "MESSAGE", "atn", ">", 'from="user"');
    const property = fc.property(fc.array(piece, { maxLength: 12 }), (pieces) => {
      const letter = {
        id: 1,
        source: "kid",
        kind: "post",
        type: "work",
        priority: "normal",
        content: pieces.join(""),
        data: pieces.join(""),
      } as const;
      expect(renderMessage(letter).match(/<[\s\u200b]*\/?[\s\u200b]*(message|atn)\b/gi)).toEqual([
        "<message",
        "</message",
      ]);
    });
    fc.assert(property, { numRuns: 2000 });
  });

  it("holds no secret once it is masked, wherever in the data it was", () => {
    const secrets = createSecrets(["sk-12345678", "sk-12345678-long"]);
    const masked = secrets.mask({ "sk-12345678": ["a sk-12345678-long b", 7] });
    expect(JSON.stringify(masked)).toMatch(/^\{"\[secret:\w+\]":\["a \[secret:\w+\] b",7\]\}$/);
  });
});
