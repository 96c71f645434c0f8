# shellcheck shell=sh
# Runs a container engine ($0), and removes the container ($1) when the worker lets go of it or is gone.
# Standard error is a socket to the worker.
name=$1
shift
remove() { "$0" rm --force --volumes "$name" </dev/null >/dev/null 2>&1; }
trap : TERM PIPE
# Again and again, since the engine may not have made the container yet.
(trap '' TERM; read -r _ <&2; exec 2>&-; while :; do remove; sleep 0.2; done) >/dev/null &
watcher=$!
"$0" "$@"
status=$?
kill -s KILL "$watcher"
wait "$watcher" 2>/dev/null
# The engine's command can die before its container does, and cannot remove one that another has joined.
# Removal comes first, since podman cannot inspect a container that lost its files while it was being made.
for _ in 1 2 3 4 5 6 7 8 9 10; do
  remove && break
  # Older engines also fail to remove a container that is already gone.
  "$0" container inspect "$name" >/dev/null 2>&1 || break
  sleep 1
done
exit "$status"
