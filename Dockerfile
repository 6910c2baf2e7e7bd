FROM node:24-bookworm-slim AS build
WORKDIR /atn
COPY . .
RUN npm ci --ignore-scripts && rm -rf node_modules/node node_modules/.bin/node \
  && npm run build && npm prune --omit=dev --ignore-scripts

FROM node:24-bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends bubblewrap socat git curl ca-certificates \
  && rm -rf /var/lib/apt/lists/*
COPY --from=build /atn/package.json /opt/atn/
COPY --from=build /atn/bin /opt/atn/bin
COPY --from=build /atn/dist /opt/atn/dist
COPY --from=build /atn/evals /opt/atn/evals
COPY --from=build /atn/prompts /opt/atn/prompts
COPY --from=build /atn/schemas /opt/atn/schemas
COPY --from=build /atn/skills /opt/atn/skills
COPY --from=build /atn/node_modules /opt/atn/node_modules
ENV ATN_HOME=/home/node/.atn
RUN ln -s /opt/atn/bin/atn.js /usr/local/bin/atn \
  && install -d -o node -g node -m 700 "$ATN_HOME" "$ATN_HOME/agents" "$ATN_HOME/workspaces" "$ATN_HOME/worktrees"
USER node
EXPOSE 7286
HEALTHCHECK CMD curl -fs http://127.0.0.1:7286/healthz
CMD ["atn", "serve", "--host", "0.0.0.0"]
