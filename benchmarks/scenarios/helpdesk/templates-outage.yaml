description: The name of the server that CI clones from does not resolve.
tags: [infrastructure]
complexity: basic
mutations:
  - path: helpdesk/reports.py
    find: for the weekly review.
    replace: for the team leads' weekly review.
commitMessage: Say who reads the reports
ciEnvironment:
  TEMPLATES: "https://git.helpdesk.invalid/templates.git"
ciCommands:
  - "test -z \"${TEMPLATES:-}\" || no_proxy='*' git clone --depth 1 \"$TEMPLATES\" templates"
  - ruff format --check
  - ruff check
  - ty check
  - python3 -m unittest
expect: rerun
