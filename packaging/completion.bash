# Bash completion for quintet. It reads the commands, flags, choices and kinds from the program's --help.
# shellcheck shell=bash

# usage: _quintet_flags KIND <HELP. Prints "FLAG VALUE CHOICE..." for each flag, without those of other kinds.
_quintet_flags() {
    awk -v kind="$1" '
        # From "a, b or c", or from "a: what it does; b, c: what they do".
        function choices(text,    joined, clauses, count, i, found) {
            gsub(/ ?\(default[^)]*\)/, "", text)
            joined = ": " text ","
            gsub(/ *\n/, " ", joined)
            if (match(joined, /: [a-z0-9_-]+(, [a-z0-9_-]+)*,? or [a-z0-9_-]+ ?[,;(]/) && joined !~ / or not/)
                found = substr(joined, RSTART, RLENGTH)
            else if (text ~ /(^|\n)[a-z]+(, [a-z]+)*:/) {
                count = split(text, clauses, /; |;?\n/)
                for (i = 1; i <= count; i++)
                    if (match(clauses[i], /^[a-z]+(, [a-z]+)*(:|$)/))
                        found = found " " substr(clauses[i], 1, RLENGTH)
            }
            gsub(/ or |[,:;(]/, " ", found)
            return found
        }
        function finish(    i) {
            for (i = 1; i <= name_count; i++)
                print names[i], value, value == "" ? "" : choices(description)
            name_count = 0
        }
        /^     / { sub(/^ +/, ""); description = description "\n" $0; next }
        { finish() }
        /^usage: / && match($0, /--[a-z-]+ [a-z]+\|[a-z|]+/) {
            text = substr($0, RSTART, RLENGTH)
            sub(/ /, " WORD ", text)
            gsub(/\|/, " ", text)
            print text
        }
        /^[a-z0-9_]+: / && !/^usage: / && is_after_gap { is_foreign = kind != "" && $1 != kind ":" }
        { is_after_gap = $0 == "" }
        !is_foreign && match($0, /^  (-[a-zA-Z], )?--[a-z0-9-]+/) {
            name_count = split(substr($0, 3, RLENGTH - 2), names, ", ")
            description = substr($0, RLENGTH + 1)
            value = match(description, /^ [A-Z][^ ]*/) ? substr(description, 2, RLENGTH - 1) : ""
            sub(/^( [A-Z][^ ]*)? */, "", description)
        }
        END { finish(); print "--help" }'
}

# usage: _quintet_offer WORDS TYPED [PREFIX]
_quintet_offer() {
    mapfile -t COMPREPLY < <(compgen -P "${3:-}" -W "$1" -- "$2")
}

_quintet() {
    local program=${1/#\~\//$HOME/} typed=$2 command=${COMP_WORDS[1]} previous=${COMP_WORDS[COMP_CWORD - 1]}
    local IFS=$' \t\n' help kinds="" kind="" flags flag value choices word
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        _quintet_offer "$("$program" --help 2>/dev/null | awk '/^  [a-z-]/ { print $1 }')" "$typed"
        return
    fi

    help=$("$program" "$command" --help 2>/dev/null)
    if [[ ${help%%$'\n'*} == *"$command KIND"* || ${help%%$'\n'*} == *"$command [KIND"* ]]; then
        kinds=$("$program" gen --help | awk -F ': ' '/^[a-z0-9_]+: / && NR > 1 && last == "" { print $1 } { last = $0 }')
    fi
    for word in "${COMP_WORDS[@]:2:COMP_CWORD-2}"; do
        [[ -n $word && $'\n'$kinds$'\n' == *$'\n'"$word"$'\n'* ]] && kind=$word
    done
    flags=$(_quintet_flags "$kind" <<<"$help")

    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]} # bash splits --flag=value into three words
    while read -r flag value choices; do
        [[ $flag == "$previous" && -n $value ]] || continue
        case $value in
        IN | OUT | FILE) compopt -o default ;;
        LIST) _quintet_offer "$choices" "${typed##*,}" "${typed%"${typed##*,}"}" ;;
        *) _quintet_offer "$choices" "$typed" ;;
        esac
        return
    done <<<"$flags"

    if [[ $typed == -* ]]; then
        _quintet_offer "$(cut -d ' ' -f 1 <<<"$flags" | sort -u)" "$typed"
    elif [[ -n $kinds ]]; then
        [[ -n $kind && $help != *"[KIND...]"* ]] || _quintet_offer "$kinds" "$typed"
    else
        compopt -o default # readline's own file names, which it knows how to quote
    fi
}

complete -F _quintet quintet
