channels:
  phone: { type: telegram, token: "${TELEGRAM_TOKEN}", agent: assistant }
