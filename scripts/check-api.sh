#!/usr/bin/env bash
# Checks a running daemon against its OpenAPI document. Needs bubblewrap, and Schemathesis 4 (`pip install schemathesis`).
# Arguments go to `schemathesis run`.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

# Schemathesis makes up paths and commands, and the owner may run any. So it gets no network, and can write only to /tmp.
if [ "${1:-}" != --confined ]; then
  tool=$(realpath "$(command -v schemathesis)")
  tools=$(dirname "$(dirname "$tool")")
  exec bwrap --unshare-all --die-with-parent --ro-bind / / --dev /dev --proc /proc --tmpfs /tmp --tmpfs /run \
    --ro-bind "$root" "$root" --ro-bind "$tools" "$tools" --chdir /tmp \
    --clearenv --setenv PATH "$root/node_modules/.bin:$PATH" --setenv HOME /tmp --setenv LANG C.UTF-8 \
    "$root/scripts/check-api.sh" --confined "$@"
fi
shift

export ATN_HOME=/tmp/home ATN_FIND_OLLAMA=off
mkdir -p $ATN_HOME/agents /tmp/work
echo '{ defaults: { provider: play, agent: boss }, providers: { play: { type: scripted, file: replies.yaml } }, sandbox: false }' >$ATN_HOME/config.yaml
echo '[Done.]' >$ATN_HOME/replies.yaml
echo '{ prompt: Work., tools: [], webhook: { secret: a-dummy-secret } }' >$ATN_HOME/agents/boss.yaml
echo '{ prompt: Work., tools: [] }' >$ATN_HOME/agents/spare.yaml

# Most calls name things that exist, or nearly every answer would be 404.
cat >schemathesis.toml <<'TOML'
[dictionaries]
agents = { values = ["boss"] }
executions = { values = ["boss@1"] }
conversations = { values = ["boss#1"] }
folders = { values = ["/tmp/work"] }

[parameters]
agent_id = { dictionary = "agents", probability = 0.8 }
execution_id = { dictionary = "executions", probability = 0.8 }
conversation = { dictionary = "conversations", probability = 0.8 }
cwd = { dictionary = "folders", probability = 0.5 }

[[operations]]
include-operation-id = ["remove_agent", "update_agent", "remove_conversation"]
parameters = { "path.agent_id" = "spare", "path.conversation" = "boss#2" }

[[operations]]
include-operation-id = "deliver_webhook"
parameters = { id = "boss" }
headers = { Authorization = "Bearer a-dummy-secret" }
# The secret is enough, so a wrong signature beside it is no fault.
checks.ignored_auth.enabled = false
TOML

atn() { node "$root/src/cli/main.ts" "$@"; }
atn serve --port 7286 >daemon.log 2>&1 &
for _ in $(seq 300); do [ -e $ATN_HOME/daemon.json ] || sleep 0.1; done
(cd work && atn run boss >/dev/null 2>&1)
token=$(node -p "require('$ATN_HOME/daemon.json').token")
sed -i "1i headers = { Authorization = \"Bearer $token\" }" schemathesis.toml
trap 'cat daemon.log' EXIT

# The event stream never ends. Three checks are off:
# - positive_data_acceptance: a schema cannot say every rule, such as what a cron line is.
# - negative_data_rejection: agents' fields are read as leniently as in a file, where "5" is a number.
# - unsupported_method: an unknown method gets 404, as an unknown route does.
schemathesis run http://127.0.0.1:7286/api/openapi.json --url http://127.0.0.1:7286 \
  --exclude-operation-id follow_events \
  --exclude-checks positive_data_acceptance,negative_data_rejection,unsupported_method \
  --phases coverage,fuzzing --max-examples 25 --seed 1 --continue-on-failure "$@"
