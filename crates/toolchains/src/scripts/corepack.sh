# Runs corepack, which is installed first if this Node has none, and has it put its links in the home.
corepack=$prefix/bin/corepack
if [ ! -e "$corepack" ]; then
  own=$HOME/.toolchains/corepack
  corepack=$own/bin/corepack
  [ -e "$corepack" ] || npm install --global --prefix "$own" --no-audit --no-fund --loglevel=error corepack >&2 || exit
fi
if [[ ${1:-} =~ ^(enable|disable)$ && $* != *--install-directory* ]]; then
  mkdir -p "$HOME/.npm-global/bin"
  set -- "$@" --install-directory "$HOME/.npm-global/bin"
fi
exec "$corepack" "$@"
