#!/bin/bash
# Compiles every ```c and ```cpp sample in the Markdown files given, against the library in $BUILD.
#
# A sample with a main function is a whole program, and is linked too. Any other is compiled at file
# scope, after the library's headers and the common standard ones. A sample of bare statements names
# the function that they stand in, on the line before its fence:
#
#     <!-- inside: int example(threadpool_t *pool) -->
set -eu
. tests/harness.sh

awk -v out="$scratch" '
    /^ *```/ && sample {
        if (inside) print "}" >sample
        close(sample)
        sample = inside = ""
        next
    }
    sample { print >sample; next }
    /^ *```(c|cpp|c\+\+) *$/ {
        sample = sprintf("%s/%03d.%s", out, ++count, /```c *$/ ? "c" : "cpp")
        if (inside) print inside " {" >sample
        printf "#line %d \"%s\"\n", FNR + 1, FILENAME >sample
        next
    }
    NF { inside = sub(/^ *<!-- inside: /, "") && sub(/ *--> *$/, "") ? $0 : "" }
' "$@" </dev/null

read -ra extra_flags <<<"${SAMPLE_FLAGS-}"
passed=0 failed=0
shopt -s nullglob
for sample in "$scratch"/*.c "$scratch"/*.cpp; do
    headers=(thrmgr.h errno.h stdint.h stdio.h stdlib.h string.h unistd.h)
    read -ra compile <<<"${CC:-cc} -std=gnu11"
    if [[ $sample == *.cpp ]]; then
        headers+=(thrmgr.hpp chrono iostream memory string vector)
        read -ra compile <<<"${CXX:-c++} -std=c++17"
    fi
    compile+=(-Wall -Wextra -Werror -Iinclude "$sample" "${extra_flags[@]}")
    if grep -q '^int main(' "$sample"; then
        compile+=(-pthread "-L$BUILD" -lthrmgr -o "$scratch/program")
    else
        compile+=(-fsyntax-only -Wno-unused -Wno-unused-parameter "${headers[@]/#/--include=}")
    fi
    if "${compile[@]}"; then passed=$((passed + 1)); else failed=$((failed + 1)); fi
done
echo "$passed passed, $failed failed"
[ "$passed" -gt 0 ] && [ "$failed" -eq 0 ]
