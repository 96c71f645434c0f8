# Runs uv, but lets `uv python install` download nothing when each Python that it names is already here.
# The store's Pythons stand in for uv's own, which a job may insist on.
[ "${UV_PYTHON_PREFERENCE:-}" != only-managed ] || export UV_PYTHON_PREFERENCE=system
unset UV_MANAGED_PYTHON
for word; do
  shift
  [ "$word" = --managed-python ] || set -- "$@" "${word/%only-managed/system}"
done
if [ "${1:-} ${2:-}" = 'python install' ]; then
  found=true named=false
  for request in "${@:3}"; do
    [[ $request = -* ]] && continue
    named=true
    "$prefix/bin/uv" python find --system "$request" >/dev/null 2>&1 || found=false
  done
  $named || "$prefix/bin/uv" python find --system >/dev/null 2>&1 || found=false
  $found && exit
fi
exec "$prefix/bin/uv" "$@"
