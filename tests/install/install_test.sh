#!/bin/bash
# The installed library, as a C programmer with cc and pkg-config meets it.
. tests/install/prefix.sh
library=$prefix/lib/libthrmgr.so.1

# The compilers that built the library, since another may have an older C++ runtime.
read -ra c_compiler <<<"$CC $WERROR"
read -ra cpp_compiler <<<"$CXX $WERROR"
read -ra link_flags <<<"$LDFLAGS -Wl,-rpath-link,$CXX_RUNTIME"

# Clang warns of flags for the linker where nothing is linked.
compile() {
    if [[ $* == *-fsyntax-only* ]]; then command "$@"; else command "$@" "${link_flags[@]}"; fi
}
cc() { compile "${c_compiler[@]}" "$@"; }
c++() { compile "${cpp_compiler[@]}" "$@"; }

# cc90 'PKG-CONFIG OPTIONS' ARGUMENT...
cc90() {
    local options flags
    read -ra options <<<"$1"
    read -ra flags < <(pkg-config "${options[@]}" thrmgr)
    cc -std=gnu90 -Wall -Wextra -Wdeclaration-after-statement "${@:2}" "${flags[@]}"
}

test_a_gnu90_program_links_and_runs() {
    cc90 '--cflags --libs' "$sources/consumer.c"
    links_shared_library a.out
    consumer_works ./a.out
}

# Builds consumer.c with the guide's command that has the given comment.
link_as_the_guide_says() {
    local line
    line=$(grep -A 1 -xF "# $1" "$top/docs/guide.md" | tail -n 1)
    cp "$sources/consumer.c" app.c
    eval "$line"
}

test_the_guides_command_links_the_shared_library() {
    link_as_the_guide_says 'libthrmgr.so'
    links_shared_library a.out
    consumer_works ./a.out
}

test_the_guides_command_links_the_archive_into_a_dynamic_program() {
    link_as_the_guide_says 'libthrmgr.a, with shared C and C++ runtimes'
    exits_with 1 links_shared_library a.out
    needed_by a.out | grep -F libc.so
    LD_LIBRARY_PATH='' consumer_works ./a.out
}

test_the_guides_command_links_a_wholly_static_program() {
    link_as_the_guide_says 'libthrmgr.a, in a wholly static program'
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
    local header check=(-Wall -Wextra -Wpedantic -fsyntax-only "-I$prefix/include")
    for header in "$prefix"/include/{.,thrmgr}/*.h; do
        printf '#include "%s"\nextern int unit;\n' "$header" >unit.c
        cc -std=gnu90 "${check[@]}" unit.c
        cc -std=c17 "${check[@]}" -Wstrict-prototypes unit.c
        c++ -std=c++11 "${check[@]}" -x c++ unit.c
    done
}

# The suites see the C++ header only beside their own includes, and without these flags.
test_the_cpp_header_stands_alone_with_strict_flags() {
    local standard
    echo '#include <thrmgr.hpp>' >unit.cpp
    for standard in c++17 c++20; do
        c++ "-std=$standard" -Wall -Wextra -Wpedantic -fvisibility-inlines-hidden -fsyntax-only \
            "-I$prefix/include" unit.cpp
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
    exits_with 1 grep TEXTREL dynamic
}

search_path_of() { readelf -d "$1" | sed -n 's/.*(R\(UN\)\?PATH) *//p'; }

# Conda's compilers give everything that they link a path to their own runtime.
test_the_library_has_no_search_path_but_the_toolchains() {
    echo 'int unit;' >unit.cpp
    c++ -shared -fPIC unit.cpp -o unit.so
    [ "$(search_path_of "$library")" = "$(search_path_of unit.so)" ]
}

test_destdir_stages_the_files_and_uninstall_removes_only_them() {
    local where=("DESTDIR=$PWD/a stage" libdir=/opt/lib64)
    make_in /opt install "${where[@]}"
    cd 'a stage/opt' || return
    [ "$(echo lib64/lib*)" = "$(echo lib64/libthrmgr.{a,so,so.1,so."$VERSION"})" ]
    [ -f lib64/libthrmgr.so ]
    diff -r include "$top/include"
    [ "$(pkg-config --dont-define-prefix --variable=libdir lib64/pkgconfig/thrmgr.pc)" = /opt/lib64 ]
    [ "$(pkg-config --modversion lib64/pkgconfig/thrmgr.pc)" = "$VERSION" ]
    exits_with 1 grep -rE 'a stage|@[A-Za-z]+@' lib64/{pkgconfig,cmake}
    touch lib64/libother.so
    make_in /opt uninstall "${where[@]}"
    [ "$(find . ! -type d -o -name '*thrmgr*')" = ./lib64/libother.so ]
}

run_tests
