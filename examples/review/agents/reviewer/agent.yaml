description: Reviews each file of a repository, has every finding checked, and merges the results

# The children's tools. None of them can write.
tools: [read_file, search_files, list_directory]

steps:
  - type: script
    name: files
    config:
      command: git -C "$ATN_WORKSPACE" grep -z -I -l -e '' -- . ':!*.lock' ':!*-lock.*' ':!*.md'
  - type: code
    name: review
    config:
      source: review.js

budgets:
  usd: 20
