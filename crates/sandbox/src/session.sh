# shellcheck shell=bash
# Runs a command for each number on standard input, with the files of that number in the folder $1.
# Each command gets a process group of its own, so that `kill 0` ends no other.
set -m
while read -r number; do
  mapfile -d '' -t arguments <"$1/$number.arguments"
  bash --noprofile --norc "${arguments[@]}" <"$1/$number.input" >"$1/$number.output" 2>&1
  echo "$?" >"$1/$number.status"
done
