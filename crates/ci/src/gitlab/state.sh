# Carries a shell's state from one line of a job to the next, through a file for each line.
declare -A __pitcrew_initial
__pitcrew_options=errexit:pipefail

# Lists in __pitcrew_names the variables that are neither bash's own nor this file's.
__pitcrew_list_names() {
  local __pitcrew_name
  __pitcrew_names=()
  compgen -v >|"$__pitcrew_folder/gitlab-names-$__pitcrew_line"
  while IFS= read -r __pitcrew_name; do
    case $__pitcrew_name in
      BASH_ENV) __pitcrew_names+=("$__pitcrew_name") ;;
      __pitcrew_* | _ | BASH* | COMP_* | DIRSTACK | EPOCHSECONDS | EPOCHREALTIME | EUID | FUNCNAME | GROUPS) ;;
      HISTCMD | LINENO | OLDPWD | PIPESTATUS | PPID | PWD | RANDOM | SECONDS | SHELLOPTS | SRANDOM | UID) ;;
      *) __pitcrew_names+=("$__pitcrew_name") ;;
    esac
  done <"$__pitcrew_folder/gitlab-names-$__pitcrew_line"
}

# Notes the variables as they are before any line, and finds the state of the nearest earlier line.
# Only what lines change is saved, since the sandbox's own variables may differ from step to step.
__pitcrew_begin() {
  local __pitcrew_name __pitcrew_earlier
  [[ :$PATH: == *":$__pitcrew_path:"* ]] || PATH=$__pitcrew_path:$PATH
  __pitcrew_list_names
  for __pitcrew_name in "${__pitcrew_names[@]}"; do
    __pitcrew_initial[$__pitcrew_name]="${!__pitcrew_name@a} ${!__pitcrew_name}"
  done
  for ((__pitcrew_earlier = __pitcrew_line - 1; __pitcrew_earlier >= 0; __pitcrew_earlier--)); do
    __pitcrew_state=$__pitcrew_folder/gitlab-state-$__pitcrew_earlier
    [[ ! -s $__pitcrew_state ]] || return 0
  done
  __pitcrew_state=
}

# Exports each `NAME=value` line of a file, if it is there.
__pitcrew_import() {
  local __pitcrew_entry
  [[ -f $1 ]] || return 0
  while IFS= read -r __pitcrew_entry; do
    [[ ! $__pitcrew_entry =~ ^[A-Za-z_][A-Za-z0-9_]*= ]] || export "$__pitcrew_entry"
  done <"$1"
}

# Adds the folders of toolchains that have come since an earlier line saved its own PATH.
__pitcrew_extend_path() {
  local __pitcrew_entry IFS=:
  for __pitcrew_entry in $__pitcrew_path; do
    [[ $__pitcrew_entry != */*toolchains/* || :$PATH: == *":$__pitcrew_entry:"* ]] || PATH=$PATH:$__pitcrew_entry
  done
}

# Sets the options of the runner or of the last line, and saves the state if this line exits.
__pitcrew_arm() {
  : >|"$__pitcrew_folder/gitlab-ending-$__pitcrew_line"
  trap '{ __pitcrew_save exit; } 2>/dev/null' EXIT
  eval "set -o ${__pitcrew_options//:/ -o }"
}

# Ends a line that ran to its end. An EXIT trap of the job's own is meant for the job's end, so it is dropped.
__pitcrew_end() {
  __pitcrew_save end
  trap - EXIT
  exit "$1"
}

__pitcrew_save() {
  local __pitcrew_name __pitcrew_level __pitcrew_move=cd __pitcrew_options=$SHELLOPTS
  set +euvx
  trap - ERR DEBUG
  __pitcrew_list_names
  {
    shopt -p
    umask -p
    compgen -A function -X '__pitcrew_*' | while IFS= read -r __pitcrew_name; do
      declare -pf -- "$__pitcrew_name"
    done
    alias -p
    for ((__pitcrew_level = ${#DIRSTACK[@]} - 1; __pitcrew_level >= 0; __pitcrew_level--)); do
      printf 'builtin %s -- %q >/dev/null || builtin cd "$__pitcrew_folder/empty"\n' \
        "$__pitcrew_move" "$(dirs -l "+$__pitcrew_level")"
      __pitcrew_move=pushd
    done
    printf 'OLDPWD=%q __pitcrew_options=%q\n' "$OLDPWD" "$__pitcrew_options"
    for __pitcrew_name in "${!__pitcrew_initial[@]}"; do
      declare -p -- "$__pitcrew_name" >/dev/null || printf 'unset -v %s\n' "$__pitcrew_name"
    done
    for __pitcrew_name in "${__pitcrew_names[@]}"; do
      if [[ ${__pitcrew_initial[$__pitcrew_name]} != "${!__pitcrew_name@a} ${!__pitcrew_name}" ]]; then
        printf 'unset -v %s\n' "$__pitcrew_name"
        declare -p -- "$__pitcrew_name"
      fi
    done
  } >|"$__pitcrew_folder/gitlab-state-$__pitcrew_line"
  printf '%s %s\n' "$1" "$PWD" >|"$__pitcrew_folder/gitlab-ending-$__pitcrew_line"
}
