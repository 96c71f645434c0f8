# Makes a Python prefix that pip can write to: links into the store, with a site-packages of its own.
[ -e "$own/.ready" ] && exit
rm -rf "$own"
library=$(find "$prefix/lib" -mindepth 2 -maxdepth 2 -path '*/python*/os.py' -printf '%h\n' -quit)
name=${library##*/}
packages=$own/lib/$name/site-packages
mkdir -p "$own/bin" "$own/include" "$own/lib/pkgconfig" "$packages"
find "$prefix/lib" -mindepth 1 -maxdepth 1 ! -name 'python[0-9]*' ! -name pkgconfig -exec ln -st "$own/lib" {} +
find "$prefix/lib" -maxdepth 2 -path '*/pkgconfig/python*' -exec ln -st "$own/lib/pkgconfig" {} +
find "$library" -mindepth 1 -maxdepth 1 ! -name site-packages -exec ln -st "$own/lib/$name" {} +
cp -rs "$prefix/include/$name"* "$own/include"

# Python finds its prefix from the real path of its binary, so that is a copy.
minor=${name#python}
minor=${minor%t}
cp "$prefix/bin/python" "$own/bin/python$minor"
for program in python "python${minor%.*}" "$name"; do
  [ -e "$own/bin/$program" ] || ln -s "python$minor" "$own/bin/$program"
done
find "$prefix/bin" -name 'python*-config' -exec ln -st "$own/bin" {} +

# Unpacking the wheels takes a fraction of the time that ensurepip does.
for wheel in "$library"/ensurepip/_bundled/*.whl; do
  "$own/bin/python" -E -m zipfile -e "$wheel" "$packages"
done
for program in pip "pip${minor%.*}" "pip$minor"; do
  printf '#!%s\nimport runpy\nrunpy.run_module("pip", run_name="__main__")\n' "$own/bin/python" >"$own/bin/$program"
  chmod +x "$own/bin/$program"
done
touch "$own/.ready"
