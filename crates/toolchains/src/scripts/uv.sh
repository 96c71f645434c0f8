# Runs uv, but lets `uv python install` download nothing when each Python that it names is already here.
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
