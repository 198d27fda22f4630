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

run_tests
