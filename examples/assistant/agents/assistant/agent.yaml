description: My personal assistant, who remembers, reminds, and answers on my phone
system_prompt: manner.md
tools: [memory, atn_core, read_file, write_file, edit_file, list_directory, web_fetch, bash]
approve: [bash]
budgets:
  usd: { limit: 3, period: daily }
