#!/bin/sh
# Checks that this commit could be deployed.
set -eu

while read -r name; do
  case $name in '' | '#'*) continue ;; esac
  if ! printenv "$name" >/dev/null; then
    echo "error: deploy/secrets.txt requires $name, which is not set in this job" >&2
    exit 1
  fi
done <deploy/secrets.txt

sh vendor/payments-audit.sh
echo "preflight passed"
