# Runs the Rust program of this script's name. As under rustup, a first argument of +NAME chooses among the job's Rusts.
if [[ ${1:-} = +* ]]; then
  name=${1#+}
  shift
  exec "${0%/*}/rustup" run "$name" "${0##*/}" "$@"
fi
exec "$prefix/bin/${0##*/}" "$@"
