sudo() {
  while [[ ${1-} == -* ]]; do
    case $1 in -u | -g | --user | --group) shift ;; esac
    shift
  done
  (
    while [[ ${1-} == env || ${1-} == *=* ]]; do
      [[ $1 == env ]] || export "$1"
      shift
    done
    "$@"
  )
}
export -f sudo
for __pitcrew_name in apt-get apt apk dnf microdnf yum zypper pacman add-apt-repository apt-key; do
  eval "function $__pitcrew_name { { echo $__pitcrew_name \"\$@\" >>~/.package-manager-calls; } 2>/dev/null || :; }"
  export -f "$__pitcrew_name"
done
unset __pitcrew_name
