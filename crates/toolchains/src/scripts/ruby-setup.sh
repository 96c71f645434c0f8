# Makes a folder for gems, with the system's build tools under the names by which this Ruby calls them.
[ -e "$own/.ready" ] && exit
mkdir -p "$own/bin"
# The programs of gems look for Ruby beside themselves.
ln -sf "$prefix/bin/ruby" "$own/bin/ruby"
# The package's own gemrc names the store, and outranks GEM_HOME.
echo "gemhome: $own" >"$own/gemrc"
target=$(uname -m)-conda-linux-gnu
for program in cc c++ gcc g++ cpp as ld ar gcc-ar nm gcc-nm ranlib gcc-ranlib strip objcopy objdump pkg-config; do
  printf '#!/bin/sh\nexec %s "$@"\n' "$program" >"$own/bin/$target-$program"
  chmod +x "$own/bin/$target-$program"
done
touch "$own/.ready"
