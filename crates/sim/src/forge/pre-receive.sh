#!/bin/sh
# Names the first rule that a push breaks. PROTECTED lists branches; SIGNED, if set, the only commits that may
# be added; GUARDED is a folder that may not change; STALLED refuses every push.
refuse() { echo "broken $1 $2" >&2; exit 1; }
while read -r _old new reference; do
    [ -z "$STALLED" ] || refuse stalled "$reference"
    case " $PROTECTED " in *" ${reference#refs/heads/} "*) refuse protected "$reference" ;; esac
    case $new in *[!0]*) ;; *) continue ;; esac
    if [ -n "${SIGNED+set}" ]; then
        for commit in $(git rev-list "$new" --not --all); do
            case $SIGNED in *"$commit"*) ;; *) refuse unsigned "$reference" ;; esac
        done
    fi
    [ -n "$GUARDED" ] || continue
    changed=$(git log --format= --name-only --no-renames --full-history "$new" --not --all -- "$GUARDED") || exit 1
    [ -z "$changed" ] || refuse guarded "$(printf '%s\n' "$changed" | head -n 1)"
done
