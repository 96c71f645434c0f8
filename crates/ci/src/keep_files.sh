# Brings the files that a GitLab job keeps from its copy of the tree into the tree, and notes its variables.
set -e
shopt -s globstar dotglob
cd "$copy"
for pattern in "${paths[@]}"; do
  while IFS= read -r path; do
    cp -a --parents --remove-destination -- "$path" "$tree"
  done < <(compgen -G "${pattern#"$copy"/}")
done
for file in "${variable_files[@]}"; do
  [ ! -f "$file" ] || printf '%s\n' "$(<"$file")" >>"$artifacts/variables"
done
