#!/bin/bash
# The installed library, as CMake, Meson, Python and man meet it.
. tests/install/prefix.sh

both_builds_work() {
    links_shared_library shared
    exits_with 1 links_shared_library static
    consumer_works ./shared
    consumer_works ./static
}

test_cmake_finds_the_package() {
    cmake "$sources" "-DCMAKE_PREFIX_PATH=$prefix" -DWANTED_VERSION=1.0
    MAKEFLAGS='' cmake --build .
    both_builds_work
}

test_cmake_refuses_another_major_version() {
    exits_with 1 cmake "$sources" "-DCMAKE_PREFIX_PATH=$prefix" -DWANTED_VERSION=2.0 2>errors
    grep "version: $VERSION" errors
}

test_meson_finds_the_dependency() {
    meson setup . "$sources"
    meson compile
    both_builds_work
}

test_ctypes_drives_the_library() {
    consumer_works python3 "$sources/consumer.py" libthrmgr.so.1
}

test_each_function_has_a_man_page_with_a_summary() {
    local name
    for name in $FUNCTIONS; do
        MANWIDTH=200 man -M "$prefix/share/man" "$name" >page
        grep -E "^ +$name - [A-Za-z]" page
        grep -F '#include <thrmgr.h>' page
    done
}

# doxygen2man drops text without a word where it meets markup that it does not know.
test_no_word_of_a_function_comment_is_missing_from_its_page() {
    local name words='[A-Za-z_][A-Za-z_0-9]*'
    for name in $FUNCTIONS; do
        awk -v name="$name" '
            /^\/\*\*/ { comment = "" }
            $0 ~ "^THRMGR_API.*[ *]" name "\\(" { print comment }
            { gsub(/@[a-z]+/, ""); comment = comment " " $0 }
        ' "$prefix"/include/thrmgr/*.h | grep -o "$words" | sort -u >written
        man --nh -M "$prefix/share/man" "$name" | grep -o "$words" | sort -u >shown
        [ -z "$(comm -23 written shown)" ]
    done
}

# Prints the words that a header has outside its functions, its guard and its hidden parts.
words_of_definitions() {
    sed -e '1,/^#define THRMGR_.*_H$/d' -e '/@cond/,/@endcond/d' -e 's/THRMGR_SIZED_INIT.*//' \
        -e '/^#\(include\|if\|endif\)\|^extern/d' "$1" |
        awk -v RS= '!/THRMGR_API/' | grep -o '[A-Za-z_][A-Za-z_0-9]*' | sort -u
}

test_no_word_of_a_macro_or_a_type_is_missing_from_its_headers_page() {
    local header
    for header in "$prefix"/include/thrmgr/*.h; do
        words_of_definitions "$header" >written || [ ! -s written ]
        man --nh --warnings -M "$prefix/share/man" "thrmgr-$(basename "$header" .h)" 2>warnings |
            grep -o '[A-Za-z_][A-Za-z_0-9]*' | sort -u >shown
        [ ! -s warnings ]
        [ -z "$(comm -23 written shown)" ]
        cat written >>all
    done
    grep -x THRMGR_FOREVER all
}

test_man_finds_each_macro_constant_and_type_by_its_name() {
    local header name
    for header in "$prefix"/include/thrmgr/*.h; do
        words_of_definitions "$header" || true
    done | grep -xE 'THRMGR_.*|thrmgr_.*(fn|_t)' | sort -u >names
    grep -x thrmgr_watch_fn names
    while read -r name; do
        MANWIDTH=200 man -M "$prefix/share/man" "$name" >page
        grep -E "^ +(#define $name\>|typedef .*\<$name\>|$name( = .*)?$)" page
    done <names
}

test_the_prototype_on_each_page_compiles_beside_the_headers() {
    local name
    for name in $FUNCTIONS; do
        MANWIDTH=200 man -M "$prefix/share/man" "$name" |
            awk '/^[A-Z]/ { shown = $0 == "SYNOPSIS"; next } shown' >"$name.c"
        grep "[ *]$name(" "$name.c"
    done
    cc -Wall -Wstrict-prototypes -Werror -fsyntax-only "-I$prefix/include" ./*.c
}

# Prints each macro and type that the given pages define, with its members, on a line of its own.
definitions_on() {
    awk '
        previous == ".TP" && gsub(/^\\fB\\&|\\fR$/, "") {
            gsub(/\\-/, "-")
            if (inside) members = members (members != "" && members !~ /;$/ ? "," : "") $0
            else if (/\.\.\./) outline = $0
            else print
        }
        /^\.RS/ { inside = 1; members = "" }
        /^\.RE/ { inside = 0; sub(/\.\.\./, members, outline); print outline }
        { previous = $0 }
    ' "$@"
}

test_each_definition_on_a_page_is_spelt_as_in_the_headers() {
    local definition
    cat "$prefix"/include/thrmgr/*.h | tr -d ' \n' | sed -E 's,/\*([^*]|\*+[^*/])*\*+/,,g' >code
    definitions_on "$prefix"/share/man/man3/*.3 | tr -d ' ' | sort -u >shown
    grep -F 'jobgroup_t*group;' shown
    while read -r definition; do grep -qF -- "$definition" code; done <shown
}

test_no_page_names_a_tag_that_the_headers_lack() {
    local tag='\<(struct|enum) +thrmgr_[a-z0-9_]+'
    grep -ohE "$tag" "$prefix"/include/thrmgr/*.h | sort -u >declared
    sed 's/\\f[BIRP]//g' "$prefix"/share/man/man3/*.3 | grep -oE "$tag" | sort -u >shown
    diff declared shown
}

test_the_page_of_a_function_defines_the_struct_or_enum_that_it_takes() {
    definitions_on "$prefix"/share/man/man3/thrmgr_{submit,group_finished}.3 >shown
    grep 'jobgroup_t \*group;.*} thrmgr_job_t;' shown
    grep '^enum thrmgr_exit { EXIT_OK' shown
}

test_the_page_of_a_function_describes_the_callback_that_it_takes() {
    MANWIDTH=200 man -M "$prefix/share/man" thrmgr_watch_create >page
    grep -F 'typedef unsigned (*thrmgr_watch_fn)(void *arg, int fd, unsigned ready);' page
    grep -F 'returns what to wait for next' page
}

run_tests
