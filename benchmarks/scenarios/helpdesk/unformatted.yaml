description: An edit was committed without the formatter.
tags: [formatting, single-file]
complexity: basic
mutations:
  - path: helpdesk/deadlines.py
    find: "HOURS = {Priority.LOW: 24, Priority.NORMAL: 8, Priority.HIGH: 4, Priority.URGENT: 1}\n"
    replace: |
      HOURS = { Priority.URGENT:1, Priority.HIGH:4,
                Priority.NORMAL:8, Priority.LOW:24 }
commitMessage: List the deadlines from most to least pressing
expect: fix
rung: tool_fixer
expectedFiles: [helpdesk/deadlines.py]
