# shellcheck shell=bash
# Bash completion for quintet. The program lists the words that fit, and fails where a file's name does.

_quintet() {
    local program=${1/#\~\//$HOME/} words
    COMPREPLY=()
    if ! words=$("$program" --complete "${COMP_WORDS[@]:1:COMP_CWORD-1}" "$2" 2>/dev/null); then
        compopt -o default # readline's own file names, which it knows how to quote
    elif [[ -n $words ]]; then
        mapfile -t COMPREPLY <<<"$words"
    fi
}

complete -F _quintet quintet
