version: 1
allowedBranches: ["**"]
allowedFileGlobs: ["helpdesk/**", "tests/**", pyproject.toml]
protectedPaths: [migrations, config, samples]
fixCommands:
  - ruff check --fix-only
  - ruff format
verificationCommands:
  - ruff format --check
  - ruff check
  - ty check
  - python3 -m unittest
