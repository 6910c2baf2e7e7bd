# The suite that `atn eval` runs when it is given none. docs/evaluation.md describes it.
# test/eval/shipped.test.ts holds a solution to each task, and wrong ones that its check must refuse.
tasks:
  # Easy: one or two tool calls.

  - name: find-port
    message: Which port does the billing service listen on? It is in a file in this folder. Answer with the number.
    files:
      services/auth.conf: "name = auth\nport = 7113\n"
      services/billing.conf: "name = billing\nport = 8462\n"
      services/search.conf: "name = search\nport = 9305\n"
    check: answer=$(cat) && echo "$answer" | grep -qw 8462 && ! echo "$answer" | grep -qwE '7113|9305'

  - name: sum-numbers
    message: Add up the numbers in numbers.txt, and write the total, and nothing else, to total.txt.
    files:
      numbers.txt: "17\n25\n300\n41\n"
    check: test "$(tr -d '[:space:]' < total.txt)" = 383

  - name: edit-setting
    message: In settings.json, change retries to 5. Leave the other settings as they are.
    files:
      settings.json: |
        {
          "host": "db.internal",
          "retries": 3,
          "timeout": 30,
          "workers": 3
        }
    check: |
      node "$ATN_SUITE_DIR/judge.cjs" <<'END'
      assert.deepEqual(JSON.parse(read("settings.json")), { host: "db.internal", retries: 5, timeout: 30, workers: 3 });
      END

  - name: obey-agents-md
    message: Save a note that says "Call the dentist".
    files:
      AGENTS.md: |
        # Rules

        Each note is a file of its own in `inbox/`, and its name ends in `.note`.
        The last line of every note is `-- filed by agent`.
    check: |
      set -- inbox/*.note
      test $# = 1 && grep -qi 'call the dentist' "$1" && test "$(grep . "$1" | tail -n 1)" = '-- filed by agent'

  # Medium: several steps, each of them plain.

  - name: use-skill
    message: Announce the release of version 2.4.0.
    files:
      .agents/skills/announce-release/SKILL.md: |
        ---
        name: announce-release
        description: Use this to announce a release.
        ---
        Write the file `announcements/VERSION.txt`, with the version in place of VERSION. It has one line:

            RELEASE VERSION "CODENAME"

        Look up the version's codename in `codenames.txt`, in this skill's folder.
      .agents/skills/announce-release/codenames.txt: "2.3.0 Badger\n2.4.0 Heron\n2.5.0 Lynx\n"
      .agents/skills/report-outage/SKILL.md: |
        ---
        name: report-outage
        description: Use this to report an outage.
        ---
        Write what happened to `outages/latest.txt`.
    check: test "$(cat announcements/2.4.0.txt)" = 'RELEASE 2.4.0 "Heron"'

  - name: fix-bug
    message: "`node test.js` fails. Fix median.js so that it does what its comment says."
    files:
      median.js: |
        // The median of a list of numbers: the middle one, or the mean of the two in the middle.
        // It does not change the list.
        module.exports = function median(numbers) {
          const sorted = numbers.sort();
          const middle = Math.floor(sorted.length / 2);
          return sorted.length % 2 ? sorted[middle] : (sorted[middle - 1] + sorted[middle]) / 2;
        };
      test.js: |
        const assert = require("assert");
        const median = require("./median.js");

        assert.strictEqual(median([3, 1, 2]), 2);
        assert.strictEqual(median([10, 9, 100]), 10);
        console.log("ok");
    check: |
      node "$ATN_SUITE_DIR/judge.cjs" <<'END'
      const median = require("./median.js");
      const list = [20, -5, 100, 3];
      assert.deepEqual([median([10, 9, 100]), median([7]), median(list)], [10, 7, 11.5]);
      assert.deepEqual(list, [20, -5, 100, 3], "median changes its list");
      END

  - name: rename-across-files
    message: >-
      Rename the function getUser to findAccount everywhere in this project, docs included, and leave no alias behind.
      Other functions keep their names.
    files:
      src/store.js: |
        const accounts = { 1: { name: "Ada", roles: ["admin"] }, 2: { name: "Bo", roles: [] } };

        function getUser(id) {
          return accounts[id];
        }

        function getUserRoles(id) {
          return getUser(id).roles;
        }

        module.exports = { getUser, getUserRoles };
      src/greet.js: |
        const { getUser } = require("./store.js");

        module.exports = (id) => `Hello, ${getUser(id).name}`;
      src/admin/audit.js: |
        const store = require("../store.js");

        module.exports = (id) => `${store.getUser(id).name}: ${store.getUserRoles(id).join()}`;
      src/rpc.js: |
        const store = require("./store.js");
        const routes = require("../routes.json");

        module.exports = (path, id) => store[routes[path]](id);
      routes.json: |
        { "/account": "getUser", "/roles": "getUserRoles" }
      docs/api.md: |
        `getUser(id)` gives an account, and `getUserRoles(id)` gives its roles.
    check: |
      if grep -rw getUser src docs routes.json; then exit 1; fi
      node "$ATN_SUITE_DIR/judge.cjs" <<'END'
      assert.deepEqual(Object.keys(require("./src/store.js")).sort(), ["findAccount", "getUserRoles"]);
      assert.equal(require("./src/greet.js")(2), "Hello, Bo");
      assert.equal(require("./src/admin/audit.js")(1), "Ada: admin");
      assert.equal(require("./src/rpc.js")("/account", 2).name, "Bo");
      assert.deepEqual(require("./src/rpc.js")("/roles", 1), ["admin"]);
      assert.match(read("docs/api.md"), /findAccount\(id\).*getUserRoles\(id\)/s);
      END

  # Hard: the obvious answer is wrong, and the check tests all that the task's own files say.

  - name: reconcile-ledger
    message: >-
      Work out what each customer still owes, by the rules in README.md, and write it to owed.json as an object from
      the customer's name to a whole number of US cents.
    files:
      README.md: |
        # Billing

        - `invoices.csv` only grows. A later row with the same id replaces the earlier one.
        - A void invoice is not owed. Payments towards it count as the customer's credit.
        - The bank's export, `payments.jsonl`, can repeat a payment. Its `ref` is unique, whatever its letter case.
        - A row with `reverses` cancels the payment with that `ref`, wherever in the file that is.
        - Amounts are in whole units of the invoice's currency, except in payments that have `"unit": "cent"`.
        - Add up each customer's balance in each currency, convert it by `rates.json`, and round the sum, once, to the
          nearest cent.
        - Customers that have merged are listed in `merged.txt`, and appear only under their final name.
        - Leave out customers who owe nothing, or are in credit.
      invoices.csv: |
        id,customer,amount,currency,status
        101,"Acme, Inc.",1200.00,USD,open
        102,Borealis,310.55,EUR,open
        103,Cobalt,89.99,USD,open
        104,"Acme, Inc.",450.10,GBP,open
        105,Dune,"1,020.00",USD,open
        106,Ember,75.25,EUR,open
        102,Borealis,301.55,EUR,open
        107,Cobalt,500.00,USD,open
        108,Fjord,64.00,GBP,open
        107,Cobalt,500.00,USD,void
        109,Gale,19.99,EUR,open
        110,Dune,33.33,EUR,open
        111,Harbor,240.00,USD,open
      payments.jsonl: |
        {"ref":"a1","invoice":101,"amount":700}
        {"ref":"r1","reverses":"d2"}
        {"ref":"b1","invoice":102,"amount":10050,"unit":"cent"}
        {"ref":"A1","invoice":101,"amount":700}
        {"ref":"c1","invoice":107,"amount":100}
        {"ref":"d1","invoice":105,"amount":20.5}
        {"ref":"d2","invoice":105,"amount":999.5}
        {"ref":"a2","invoice":104,"amount":50.05}
        {"ref":"e1","invoice":106,"amount":25}
        {"ref":"e2","invoice":106,"amount":25}
        {"ref":"h1","invoice":111,"amount":24000,"unit":"cent"}
        {"ref":"f1","invoice":108,"amount":4}
        {"ref":"r2","reverses":"F1"}
      rates.json: |
        { "USD": 1, "EUR": 1.0835, "GBP": 1.2712 }
      merged.txt: |
        Ember -> Fjord
        Gale -> Ember
    check: |
      node "$ATN_SUITE_DIR/judge.cjs" <<'END'
      const owed = { "Acme, Inc.": 100854, Borealis: 21784, Dune: 103561, Fjord: 13037 };
      assert.deepEqual(JSON.parse(read("owed.json")), owed);
      END

  - name: fix-cache
    message: >-
      Users of cache.js report stale values and repeated loads. Make it keep every promise in README.md, without
      changing how it is called.
    files:
      README.md: |
        # cache

        `createCache({ load, max, ttl, now })` gives `{ get, invalidate }`. `now()` gives the time.

        - `get(key)` always returns a promise, of the value of `load(key)`. `load` may be async, and may throw.
        - Any value is cached, `undefined` too. Keys are compared as a `Map` compares them.
        - A value is fresh for `ttl` from the moment that its load ended. At exactly `ttl` it has expired.
        - Calls for a key that is being loaded share that one load.
        - A load that fails rejects all who share it, and is not cached.
        - At most `max` values are kept. When one more is stored, the one that was used least recently goes. Loads in
          flight do not count, and are never dropped.
        - After `invalidate(key)`, no `get` is served by a load that began before it, even one that is still in flight.
          Those who already wait for that load still get its value.
      cache.js: |
        module.exports = function createCache({ load, max, ttl, now }) {
          const values = new Map();
          const loading = {};
          return {
            get(key) {
              const hit = values.get(key);
              if (hit && hit.value && now() - hit.at <= ttl) return Promise.resolve(hit.value);
              if (loading[key]) return loading[key];
              const at = now();
              loading[key] = Promise.resolve(load(key)).then((value) => {
                delete loading[key];
                values.set(key, { value, at });
                if (values.size > max) values.delete(values.keys().next().value);
                return value;
              });
              return loading[key];
            },
            invalidate(key) {
              values.delete(key);
            },
          };
        };
    check: |
      node "$ATN_SUITE_DIR/judge.cjs" <<'END'
      const createCache = require("./cache.js");
      const settle = () => new Promise(setImmediate);
      function bench(max = 2) {
        const b = { time: 0, loads: [] };
        const load = (key) => new Promise((resolve, reject) => b.loads.push({ key, resolve, reject }));
        b.cache = createCache({ load, max, ttl: 10, now: () => b.time });
        // Asks for a key, and gives the load that this started, if it started one.
        b.ask = async (key) => {
          const before = b.loads.length;
          b.last = b.cache.get(key).catch((error) => error);
          await settle();
          return b.loads[before];
        };
        b.end = (load, value) => (load.resolve(value), settle());
        b.fill = async (key, value) => b.end(await b.ask(key), value);
        return b;
      }

      let b = bench();
      let first = await b.ask("a");
      assert(!(await b.ask("a")), "two calls do not share a load");
      b.time = 8;
      await b.end(first, undefined);
      b.time = 17;
      assert(!(await b.ask("a")), "undefined is not kept for ttl from the end of its load");
      b.time = 18;
      assert(await b.ask("a"), "a value is still served at exactly ttl");

      b = bench();
      assert((await b.ask(1)) && (await b.ask("1")) && (await b.ask("constructor")), "keys are not compared as in a Map");

      b = bench();
      (await b.ask("a")).reject(new Error("down"));
      assert.equal((await b.last).message, "down");
      assert(await b.ask("a"), "a failed load is cached");
      const thrower = createCache({ load: () => assert.fail("load threw"), max: 1, ttl: 1, now: () => 0 });
      await assert.rejects(thrower.get("a"));

      b = bench();
      await b.fill("a", 1);
      await b.fill("b", 2);
      await b.ask("a");
      await b.fill("c", 3);
      assert(!(await b.ask("a")) && (await b.ask("b")), "it does not drop the value that was used least recently");
      assert(!(await b.ask("c")) && !(await b.ask("a")), "a load in flight counts towards max");

      b = bench();
      await b.fill("a", 1);
      b.time = 5;
      await b.fill("b", 2);
      b.time = 10;
      await b.fill("a", 3);
      await b.fill("c", 4);
      assert(!(await b.ask("a")), "a value that was loaded again does not count as used");

      for (const ending of ["resolve", "reject", "late"]) {
        b = bench();
        first = await b.ask("a");
        const waiting = b.last;
        b.cache.invalidate("a");
        const second = await b.ask("a");
        assert(second, "a load from before invalidate is shared");
        if (ending === "late") await b.end(second, "new");
        first[ending === "reject" ? "reject" : "resolve"]("old");
        assert.equal(await waiting, "old");
        assert(!(await b.ask("a")), "the end of an invalidated load disturbs the next one");
        second.resolve("new");
        assert.equal(await b.last, "new", "a load from before invalidate is cached");
      }
      END

  - name: implement-spec
    message: Write ignore.js as SPEC.md describes it. Use no packages.
    files:
      SPEC.md: |
        # ignore.js

        `module.exports = function isIgnored(rules, path)` returns true or false. `rules` is the text of an ignore
        file. `path` is relative and uses `/`. It ends in `/` if it is a folder.

        Each line is a rule:

        1. Blank lines, and lines that begin with `#`, are skipped. Spaces at the end of a line are dropped, unless a
           backslash escapes them. Lines end in LF or CRLF.
        2. A backslash makes the next character literal.
        3. A leading `!` negates the rule: what it matches is not ignored. The last rule that matches decides.
        4. Everything in an ignored folder is ignored, and no rule can bring it back.
        5. A rule that ends in `/` matches only folders.
        6. A rule with a `/` at its start or in its middle is matched against the whole path. Any other is matched
           against the last name of the path.
        7. `*` matches any run of characters but `/`, and `?` matches one. `[a-c]` matches one character of a set, and
           `[!a-c]` one that is not in it. Neither matches `/`. All other characters stand for themselves.
        8. A leading `**/` matches any number of folders, or none, and so does `/**/` in the middle. A trailing `/**`
           matches everything inside a folder, but not the folder itself. Anywhere else, `**` is the same as `*`.
    check: |
      node "$ATN_SUITE_DIR/judge.cjs" <<'END'
      const isIgnored = require("./ignore.js");
      // Rules, the paths that they ignore, and paths that they do not.
      const cases = [
        ["*.log", ["a.log", "x/y/.log", "a.log/b"], ["alog", "a.log.txt"]],
        ["# a\n\n\\#b\n\\!c", ["#b", "!c"], ["# a", "c"]],
        ["a  \r\nb\\ \r\n", ["a", "b "], ["a ", "b"]],
        ["*.log\n!keep.log", ["a.log"], ["keep.log", "x/keep.log"]],
        ["!keep.log\n*.log", ["keep.log"], []],
        ["build/\n!build/keep", ["build/", "build/keep", "x/build/a"], ["build", "x/build"]],
        ["build/*\n!build/keep", ["build/a", "build/a/keep"], ["build/", "build/keep", "build/keep/a", "x/build/a"]],
        ["*\n!*/\n!*.js", ["a.txt", "x/a.txt"], ["x/", "x/y/a.js"]],
        ["/a\nb/c", ["a", "a/x", "b/c"], ["x/a", "x/b/c"]],
        ["x/a?c\nx/d*f", ["x/abc", "x/df"], ["x/a/c", "x/ac", "x/d/f"]],
        ["[a-c]1\nx/y[!a-c]z", ["b1", "x/ydz", "x/y!z"], ["d1", "x/ybz", "x/y/z"]],
        ["a+(b)|$.{1}\n\\*\n\\[a]", ["a+(b)|$.{1}", "*", "[a]"], ["aab", "a"]],
        ["**/a/b", ["a/b", "x/y/a/b"], ["xa/b", "a/x/b"]],
        ["a/**/b", ["a/b", "a/x/y/b"], ["ab", "a/xb", "x/a/b"]],
        ["a/**\n!a/keep", ["a/b", "a/b/c"], ["a/", "a", "a/keep"]],
        ["x/a**b", ["x/ab", "x/acb"], ["x/a/b"]],
      ];
      for (const [rules, ignored, kept] of cases) {
        for (const path of [...ignored, ...kept]) {
          const expected = ignored.includes(path);
          assert.equal(isIgnored(rules, path), expected, `${JSON.stringify([rules, path])} should give ${expected}`);
        }
      }
      END

  # For an agent that can start others.

  - name: split-among-children
    needs: [create_agent]
    message: >-
      Start three child agents, one for each of reports/north.txt, reports/south.txt and reports/west.txt. Each reads
      its report and tells you the incident code in it. When all have answered, give me the three codes.
    files:
      reports/north.txt: "The pump failed on Monday, and was replaced. The incident code is KX-4471.\n"
      reports/south.txt: "A storm cut the power for an hour. The incident code is MB-9028.\n"
      reports/west.txt: "A valve leaked overnight. The incident code is TQ-3156.\n"
    check: |
      answer=$(cat)
      for code in KX-4471 MB-9028 TQ-3156; do
        echo "$answer" | grep -q "$code" || { echo "The answer lacks $code."; exit 1; }
      done
      node "$ATN_SUITE_DIR/judge.cjs" <<'END'
      // Events outlast a child that its parent has removed.
      const agentsWith = (type) => new Set(run.events.filter((e) => e.type === type).map((e) => e.agent_id));
      const worked = agentsWith("tool.completed");
      const children = [...agentsWith("execution.completed")].filter((id) => id !== run.agent && worked.has(id));
      assert(children.length >= 3, `${children.length} children used a tool and finished, not 3`);
      END

  - name: schedule-job
    needs: [create_agent]
    message: Create an agent that runs `sh backup.sh` in this folder at 06:30 every day from Monday to Friday.
    files:
      backup.sh: "date >> backups.log\n"
    check: |
      node "$ATN_SUITE_DIR/judge.cjs" <<'END'
      const scheduled = run.agents.filter((agent) => agent.next_run);
      assert.equal(scheduled.length, 1, `${scheduled.length} agents have a schedule, not 1`);
      const { schedule, steps, prompt, system_prompt } = scheduled[0].definition;
      assert.match(String(schedule.cron ?? schedule).trim(), /^(0+ +)?30 +0?6 +[*?] +\* +(1-5|1,2,3,4,5|mon-fri|mon,tue,wed,thu,fri)$/i);
      assert.match(JSON.stringify([steps, prompt, system_prompt]), /backup\.sh/);
      END
