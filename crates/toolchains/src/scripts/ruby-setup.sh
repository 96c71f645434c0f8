# Gives the system's build tools the names by which this Ruby calls them for native gems.
[ -e "$own/.ready" ] && exit
mkdir -p "$own/bin"
target=$(uname -m)-conda-linux-gnu
for program in cc c++ gcc g++ cpp as ld ar gcc-ar nm gcc-nm ranlib gcc-ranlib strip objcopy objdump pkg-config; do
  printf '#!/bin/sh\nexec %s "$@"\n' "$program" >"$own/bin/$target-$program"
  chmod +x "$own/bin/$target-$program"
done
touch "$own/.ready"
