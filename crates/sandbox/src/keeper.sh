# shellcheck shell=sh
# Runs bubblewrap ($0), and kills this process group when the worker is gone. --die-with-parent is not
# enough: a bubblewrap that dies while it starts leaves its child waiting for ever.
# Standard error is a socket to the worker. bubblewrap names the sandbox's first process on it.
(read -r _ <&2; kill -s KILL 0) >/dev/null &
watcher=$!
"$0" --info-fd 3 "$@" 3>&2
status=$?
# The worker's death may be what ended bubblewrap, before the watcher has heard of it.
trap '' PIPE
printf ' ' >&2 || kill -s KILL 0
kill "$watcher"
wait "$watcher" 2>/dev/null
exit "$status"
