version: 1
allowedFileGlobs: ["helpdesk/**", "tests/**", pyproject.toml]
protectedPaths: [migrations, config, samples]
