# Offers the compilers under Debian's names, such as g++-14, with the worker's own headers and C library.
mkdir -p "$own"
system=$(cc -print-multiarch)
for compiler in gcc g++; do
  printf '#!/bin/sh\nexec %q --sysroot=/ -B%q "$@" -idirafter %q -Wl,-rpath,%q\n' \
    "$prefix/bin/$compiler" "/usr/lib/$system" "/usr/include/$system" "$prefix/lib" >"$own/$compiler-${version%%.*}"
  chmod +x "$own/$compiler-${version%%.*}"
done
