# Links each program under the name that Debian gives it, which ends in its major version.
mkdir -p "$own"
for program in "$prefix"/pitcrew-commands/*; do
  ln -sf "$program" "$own/${program##*/}-${version%%.*}"
done
