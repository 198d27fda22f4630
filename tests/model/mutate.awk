# Reads mutations.txt and then the sources, and writes the mutated sources under `copy`.
# An expression E becomes (mutated(N) ? REPLACEMENT : E), so lines keep their numbers.

function complain(message) {
    print "mutations.txt: " message > "/dev/stderr"
    failed = 1
}

function squeezed(text) {
    gsub(/[ \n]/, "", text)
    return text
}

# Fragments are sought in `dense`, the source without white space. `offset` leads back from it.
function load(file,    at, character, size) {
    source = text[file]
    dense = ""
    split("", offset); split("", before); split("", after); split("", listed)
    for (at = 1; at <= length(source); at++) {
        character = substr(source, at, 1)
        if (character == " " || character == "\n") continue
        dense = dense character
        offset[++size] = at
    }
}

function switch_in(file, first, last, replacement, joins_previous,    lines, original) {
    if (!joins_previous) mutants++
    before[first] = before[first] "(::model::mutated(" mutants ") ? (" replacement ") : ("
    after[last] = after[last] "))"
    if (joins_previous) return
    lines = substr(source, 1, first)
    original = substr(source, first, last - first + 1)
    gsub(/[ \n]+/, " ", original)
    print mutants, file ":" gsub(/\n/, "", lines) + 1, original " => " replacement
}

function apply(file, entry,    field, anchor, wanted, from, found, first) {
    split(entry, field, / +@ +/)
    anchor = squeezed(field[1])
    wanted = squeezed(field[2])
    from = index(dense, anchor)
    if (from == 0 || index(substr(dense, from + 1), anchor) != 0) {
        return complain(file " must hold exactly one `" field[1] "`")
    }
    found = index(substr(dense, from), wanted)
    first = offset[from + found - 1]
    if (found == 0 || substr(source, offset[from], first - offset[from]) ~ /\n}/) {
        return complain(file " has no `" field[2] "` after `" field[1] "` in the same function")
    }
    listed[first] = 1
    if (field[3] == "-") return
    switch_in(file, first, offset[from + found + length(wanted) - 2], field[3], field[4] == "too")
}

function weaken_orderings(file,    done, first, last, is_both) {
    for (done = 0; match(substr(source, done + 1), ORDERING); done = last) {
        first = done + RSTART
        last = first + RLENGTH - 1
        if (first in listed) continue
        is_both = substr(source, first, RLENGTH) ~ /acq_rel/
        switch_in(file, first, last, "std::memory_order_" (is_both ? "acquire" : "relaxed"))
        if (is_both) switch_in(file, first, last, "std::memory_order_release")
    }
}

function save(path,    at) {
    for (at = 1; at <= length(source); at++) {
        printf "%s%s%s", before[at], substr(source, at, 1), after[at] > path
    }
    close(path)
}

BEGIN { ORDERING = "std::memory_order_(acquire|release|acq_rel|seq_cst)" }

NR == FNR && /^ *(#|$)/ { next }
NR == FNR && /^[^ ]/ { section = $1; next }
NR == FNR { entries[section, ++entry_count[section]] = $0; next }
FNR == 1 { files[++file_count] = FILENAME }
{ text[FILENAME] = text[FILENAME] $0 "\n" }

END {
    for (section in entry_count) if (!(section in text)) complain(section " is not among the sources")
    for (number = 1; number <= file_count; number++) {
        file = files[number]
        load(file)
        for (each = 1; each <= entry_count[file]; each++) apply(file, entries[file, each])
        weaken_orderings(file)
        save(copy "/" file)
    }
    exit failed
}
