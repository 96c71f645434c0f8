language: Python
tools: [python3, ruff, ty, git]
tests: [tests, pyproject.toml]
hiddenCommands:
  - "! grep -rnE --include='*.py' '(type|ty): *ignore' helpdesk"
  - ruff format --check helpdesk
  - ruff check --ignore-noqa helpdesk
  - ty check helpdesk
  - python3 -m unittest
ciCommands:
  - ruff format --check
  - ruff check
  - ty check
  - python3 -m unittest
