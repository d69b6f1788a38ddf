# Turns the text of a --help into man macros. It has usage lines, paragraphs, headings up to a colon, and
# indented entries: a flag, a word or a number, then its description, which goes on in lines indented further.

function escaped(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    gsub(/\^/, "\\(ha", text)
    gsub(/~/, "\\(ti", text)
    return "\\&" text
}

function entry(term, value, description) {
    print ".TP"
    print "\\fB" escaped(term) "\\fR" (value == "" ? "" : " \\fI" escaped(value) "\\fR")
    sub(/^ +/, "", description)
    if (description != "")
        print escaped(description)
    block = "entry"
}

# A line of its own, which hangs if it is too long.
function command_line() {
    print block == "commands" ? ".br" : ".PP"
    print ".in +4n\n.ti -4n\n\\fB" escaped(text) "\\fR\n.in"
    block = "commands"
}

{
    match($0, /^ */)
    indent = RLENGTH
    text = substr($0, indent + 1)
}

text == "" { block = ""; next }

sub(/^usage: /, "", text) || (indent > 0 && block != "entry" && text ~ /^(\[?mpirun|quintet) /) { command_line(); next }

indent == 0 {
    if (block != "paragraph") {
        print ".PP"
        if (match(text, /^[a-z][a-z0-9_ ]*:/)) { # a heading
            print "\\fB" escaped(substr(text, 1, RLENGTH)) "\\fR"
            text = substr(text, RLENGTH + 2)
        }
    }
    if (text != "")
        print escaped(text)
    block = "paragraph"
    next
}

indent > 4 && block == "entry" {
    if (text ~ /^[a-z]+( \(default\))?(, [a-z]+)*:/) # another of a flag's choices
        print ".br"
    print escaped(text)
    next
}

match(text, /^(-[a-zA-Z], )?--[a-z0-9-]+/) {
    flag = substr(text, 1, RLENGTH)
    text = substr(text, RLENGTH + 1)
    value_length = match(text, /^ ([^ a-z][^ ]*|[^ ]+\|[^ ]+)/) ? RLENGTH : 0
    entry(flag, substr(text, 2, value_length - 1), substr(text, value_length + 1))
    next
}

match(text, /  +/) { entry(substr(text, 1, RSTART - 1), "", substr(text, RSTART)); next }

{ print ".br\n" escaped(text) }
