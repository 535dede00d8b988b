# shellcheck shell=bash
_tunebank() {
  local current=${COMP_WORDS[COMP_CWORD]} word
  COMPREPLY=()
  while read -r word; do
    # Flags only when one is begun, so that file names still complete.
    [[ $word != "$current"* || ($word == -* && -z $current) ]] || COMPREPLY+=("$word")
  done < <(tunebank --words-after "${COMP_WORDS[@]:1:COMP_CWORD-1}")
}
complete -o default -F _tunebank tunebank
