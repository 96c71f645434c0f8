#!/bin/sh
# Runs for an App's pushes. No installation has the `workflows` permission.
while read -r _old new _reference; do
    case $new in *[!0]*) ;; *) continue ;; esac
    changed=$(git log --format= --name-only --no-renames --full-history "$new" --not --all -- .github/workflows) || exit 1
    if [ -n "$changed" ]; then
        path=$(printf '%s\n' "$changed" | head -n 1)
        echo "refusing to allow a GitHub App to create or update workflow \`$path\` without \`workflows\` permission" >&2
        exit 1
    fi
done
