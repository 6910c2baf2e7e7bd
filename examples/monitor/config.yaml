# Everything that reaches your inbox also goes to this topic.
channels:
  phone: { type: ntfy, url: "${NTFY_URL}" }
