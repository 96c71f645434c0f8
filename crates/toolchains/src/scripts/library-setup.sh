# Links a library into a folder that all libraries share, and has the compilers and pkg-config look there.
# Wrappers do that, since tox and its like drop variables. The system's own headers and libraries come first.
shared=$HOME/.toolchains/libraries
mkdir -p "$shared/bin" "$shared/include" "$shared/lib" "$shared/share"
for folder in include lib share/pkgconfig share/cmake; do
  # What an earlier library has linked stays.
  [ ! -d "$prefix/$folder" ] || cp -rsnT "$prefix/$folder" "$shared/$folder" 2>/dev/null || true
done
wrap() {
  local real
  [ ! -e "$shared/bin/$1" ] && real=$(command -v "$1") || return 0
  printf '#!/bin/sh\nreal=%q shared=%q\n%s\n' "$real" "$shared" "$2" >"$shared/bin/$1"
  chmod +x "$shared/bin/$1"
}
for compiler in cc gcc c++ g++; do
  wrap "$compiler" 'case " $* " in
  *" -c "* | *" -E "* | *" -S "* | *" -M "* | *" -MM "* | *" -fsyntax-only "* | " -v " | "  ") ;;
  *) set -- "$@" "-Wl,-L,$shared/lib,-rpath,$shared/lib" ;;
esac
exec "$real" "$@" -idirafter "$shared/include"'
done
wrap pkg-config 'own=$("$real" --variable pc_path pkg-config)
PKG_CONFIG_LIBDIR=${PKG_CONFIG_LIBDIR:-$own}:$shared/lib/pkgconfig:$shared/share/pkgconfig exec "$real" "$@"'
