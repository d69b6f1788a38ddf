# shellcheck shell=bash
# Bash completion for quintet. It reads the commands, flags, choices and kinds from the program's --help.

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

# usage: _quintet_kinds PROGRAM. Each heads a paragraph in the help of gen.
_quintet_kinds() {
    "$1" gen --help | awk -v RS= -F : '/^[a-z0-9_]+: / && NR > 1 { print $1 }'
}

# usage: _quintet_offer WORDS TYPED [PREFIX]
_quintet_offer() {
    mapfile -t COMPREPLY < <(compgen -P "${3:-}" -W "$1" -- "$2")
}

_quintet() {
    local program=${1/#\~\//$HOME/} typed=$2 command=${COMP_WORDS[1]} previous=${COMP_WORDS[COMP_CWORD - 1]}
    local IFS=$' \t\n' help usage kinds="" kind="" flags flag value choices word
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        _quintet_offer "$("$program" --help 2>/dev/null | awk '/^  [a-z-]/ { print $1 }')" "$typed"
        return
    fi

    help=$("$program" "$command" --help 2>/dev/null)
    usage=${help%%$'\n'*}
    [[ $help == *KIND* ]] && kinds=$(_quintet_kinds "$program")
    for word in "${COMP_WORDS[@]:2:COMP_CWORD-2}"; do
        [[ -n $word && $'\n'$kinds$'\n' == *$'\n'"$word"$'\n'* ]] && kind=$word
    done
    flags=$(_quintet_flags "$kind" <<<"$help")

    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]} # bash splits --flag=value into three words
    while read -r flag value choices; do
        [[ $flag == "$previous" && -n $value ]] || continue
        case $value in
        IN | OUT | FILE) compopt -o default ;;
        KIND) _quintet_offer "$kinds" "$typed" ;;
        LIST) _quintet_offer "$choices" "${typed##*,}" "${typed%"${typed##*,}"}" ;;
        *) _quintet_offer "$choices" "$typed" ;;
        esac
        return
    done <<<"$flags"

    if [[ $typed == -* ]]; then
        _quintet_offer "$(cut -d ' ' -f 1 <<<"$flags" | sort -u)" "$typed"
    elif [[ $usage == *"$command [KIND...]"* || ($usage == *"$command KIND"* && -z $kind) ]]; then
        _quintet_offer "$kinds" "$typed"
    elif [[ $usage != *"$command KIND"* ]]; then
        compopt -o default # readline's own file names, which it knows how to quote
    fi
}

complete -F _quintet quintet
