#!/bin/bash
# The installed library, as a C programmer with cc and pkg-config meets it.
. tests/install/prefix.sh
library=$prefix/lib/libthrmgr.so.1

# cc90 'PKG-CONFIG OPTIONS' ARGUMENT...
cc90() {
    local options flags
    read -ra options <<<"$1"
    read -ra flags < <(pkg-config "${options[@]}" thrmgr)
    cc -std=gnu90 -Wall -Wextra -Wdeclaration-after-statement -Werror "${@:2}" "${flags[@]}"
}

test_a_gnu90_program_links_and_runs() {
    cc90 '--cflags --libs' "$sources/consumer.c"
    links_shared_library a.out
    consumer_works ./a.out
}

test_a_gnu90_program_links_statically_and_runs() {
    cc90 '--static --cflags --libs' -static "$sources/consumer.c"
    [ -z "$(needed_by a.out)" ]
    consumer_works ./a.out
}

test_the_library_survives_10000_dlopens() {
    cc90 --cflags "$sources/reload.c"
    exits_with 1 links_shared_library a.out
    ./a.out library libthrmgr.so.1
}

test_a_plugin_survives_10000_dlopens() {
    cc90 --cflags "$sources/reload.c"
    cc90 '--cflags --libs' -shared -fPIC "$sources/plugin.c" -o plugin.so
    ./a.out plugin ./plugin.so
}

test_each_c_header_stands_alone_in_c_and_cpp() {
    local header check=(-Wall -Wextra -Wpedantic -Werror -fsyntax-only "-I$prefix/include")
    for header in "$prefix"/include/{.,thrmgr}/*.h; do
        printf '#include "%s"\nextern int unit;\n' "$header" >unit.c
        cc -std=gnu90 "${check[@]}" unit.c
        cc -std=c17 "${check[@]}" -Wstrict-prototypes unit.c
        c++ -std=c++11 "${check[@]}" -x c++ unit.c
    done
}

test_exactly_the_declared_functions_are_exported_and_each_has_a_version() {
    nm -D --defined-only "$library" | awk '$2 != "A" { print $3 }' >exported
    exits_with 1 grep -vx 'thrmgr_[a-z0-9_]*@@THRMGR_[0-9.]*' exported
    tr ' ' '\n' <<<"$FUNCTIONS" | sort | diff - <(sed 's/@.*//' exported | sort)
}

test_the_library_needs_only_the_c_and_cpp_runtimes_and_is_never_unmapped() {
    needed_by "$library" >needed
    exits_with 1 grep -vE '^(lib(c|m|pthread|stdc\+\+|gcc_s)\.so|ld-linux)' needed
    readelf -d "$library" >dynamic
    grep 'SONAME.*\[libthrmgr.so.1\]' dynamic
    grep NODELETE dynamic
    exits_with 1 grep -E 'RPATH|RUNPATH|TEXTREL' dynamic
}

test_destdir_stages_the_files_and_uninstall_removes_only_them() {
    local where=("DESTDIR=$PWD/a stage" libdir=/opt/lib64)
    make_in /opt install "${where[@]}"
    cd 'a stage/opt' || return
    [ "$(echo lib64/lib*)" = "$(echo lib64/libthrmgr.{a,so,so.1,so."$VERSION"})" ]
    [ -f lib64/libthrmgr.so ]
    diff -r include "$top/include"
    [ "$(pkg-config --variable=libdir lib64/pkgconfig/thrmgr.pc)" = /opt/lib64 ]
    [ "$(pkg-config --modversion lib64/pkgconfig/thrmgr.pc)" = "$VERSION" ]
    exits_with 1 grep -rE 'a stage|@[A-Za-z]+@' lib64/{pkgconfig,cmake}
    touch lib64/libother.so
    make_in /opt uninstall "${where[@]}"
    [ "$(find . ! -type d -o -name '*thrmgr*')" = ./lib64/libother.so ]
}

run_tests
