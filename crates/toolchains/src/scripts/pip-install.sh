# Installs a program in a virtual environment: on the job's Python if it will run there, and else on the store's.
[ -e "$own/.ready" ] && exit
install_on() {
  rm -rf "$own"
  "$1" -m venv "$own" && "$own/bin/python" -m pip install --quiet --disable-pip-version-check "$spec"
}
{ [ -n "${pythonLocation:-}" ] && install_on "$pythonLocation/bin/python"; } || install_on "$prefix/bin/python"
mkdir "$own/commands"
for program in $commands; do
  ln -s "../bin/$program" "$own/commands/$program"
done
touch "$own/.ready"
