# Stands in for rustup: the job's Rusts are already here, so what would install or choose one does nothing.
while [[ ${1:-} =~ ^(\+.*|-q|--quiet|-v|--verbose)$ ]]; do shift; done
describe() { "$prefix/bin/rustc" -vV | sed -n "s/^$1: //p"; }

case "${1:-} ${2:-}" in
  run\ *)
    [ "$2" = --install ] && shift
    name=$2
    shift 2
    case $name in
      [0-9]*) pattern=${name%%-*} ;;
      *) pattern='[0-9]*' ;;
    esac
    chosen=$(find ~/.toolchains/rust \( -name "$pattern" -o -name "$pattern.*" \) 2>/dev/null | sort -V | tail -n 1)
    [ -n "$chosen" ] && prefix=$(readlink "$chosen")
    [[ $name = nightly* ]] && export RUSTC_BOOTSTRAP=1
    PATH=$prefix/pitcrew-commands:$PATH exec "$@"
    ;;
  which\ *) echo "$prefix/bin/${!#}" ;;
  'show home') echo "$HOME/.rustup" ;;
  show\ * | 'toolchain list' | 'default ') echo "$(describe release)-$(describe host) (default)" ;;
  'target list') describe host ;;
  'component list') printf '%s\n' cargo clippy rust-std rustc rustfmt ;;
  --version\ * | -V\ *) echo "rustup 1.28.0 (a stand-in, with rustc $(describe release))" ;;
  *) echo "info: \`rustup $*\` changes nothing here, where Rust $(describe release) is already installed" >&2 ;;
esac
