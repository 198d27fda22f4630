# Prints the documented macros and types of C headers as roff, since doxygen2man leaves them out.
#
#     awk -f definitions.awk [-v only=REGEX] HEADER...    those whose declarations match
#     awk -f definitions.awk -v list=1 HEADER...          the names that get a page of their own

function trim(text) {
    gsub(/[ \t]+/, " ", text)
    gsub(/^ | $/, "", text)
    return text
}

function escape(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    return "\\&" text
}

# A comment's paragraphs are its lines.
function entry(declaration, comment,    count, paragraphs, i, roff) {
    gsub(/`/, "", comment)
    roff = ".TP\n\\fB" escape(declaration) "\\fR\n"
    count = split(comment, paragraphs, "\n")
    for (i = 1; i <= count; i++) roff = roff (i > 1 ? ".IP\n" : "") escape(trim(paragraphs[i])) "\n"
    return roff
}

# Only prefixed names, so that no page can replace one of another package.
function name(text) {
    if (list && match(text, /THRMGR_[A-Z0-9_]+|thrmgr_[a-z0-9_]*(fn|_t)[);]/)) {
        text = substr(text, RSTART, RLENGTH)
        sub(/[);]$/, "", text)
        print text
    }
}

function define(declaration, comment, members) {
    # A comment with a command belongs to a file, a function or a hidden part.
    if (comment == "" || comment ~ /@/) return
    sub(/ THRMGR_SIZED_INIT.*/, "", declaration)
    name(declaration)
    if (list || (only != "" && declaration !~ only)) return
    printf "%s", entry(declaration, comment)
    if (members != "") printf ".RS\n%s.RE\n", members
}

/^ *\/\*\*/ && !/\/\*\*</ { in_comment = 1; comment = "" }

in_comment {
    line = $0
    if (sub(/\*\/$/, "", line)) in_comment = 0
    sub(/^ *(\/\*\*|\*)/, "", line)
    comment = comment (line == "" && in_comment && comment != "" ? "\n" : line)
    next
}

comment == "" && opening == "" { next }

{
    line = $0
    if (match(line, /\/\*\*<.*\*\//)) {
        comment = substr(line, RSTART + 4, RLENGTH - 6)
        line = substr(line, 1, RSTART - 1)
    }
    code = trim(code " " line)
    if (code ~ /\([^)]*$/) next # a parameter list goes on

    if (code ~ /\{$/ && comment !~ /@/) {
        opening = code
        summary = comment
    } else if (opening == "") {
        define(code, comment, "")
    } else if (code ~ /^\}/) {
        define(opening " ... " code, summary, members)
        opening = members = ""
    } else if (code != "") {
        sub(/,$/, "", code)
        if (opening ~ /enum/) name(code)
        members = members entry(code, comment)
    }
    code = comment = ""
}
