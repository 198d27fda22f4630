#!/bin/bash
# A warning stops a build in the environment of .ci/run, which runs this, and not a user's build.
. tests/harness.sh
top=$PWD

# One for each rule that compiles.
objects=(obj/thrmgr/api/base.cpp.o obj/tests/install/plugin.c.o model/library/api/group.cpp.o)

# -E, since a warning from the preprocessor will do.
build_with_a_warning() {
    echo '#warning planted' >planted.h
    make -C "$top" "BUILD=$PWD" "WARNINGS=-E -include $PWD/planted.h" "$PWD/$1" 2>said
}

test_a_warning_stops_ci() {
    local object
    for object in "${objects[@]}"; do
        exits_with 2 build_with_a_warning "$object"
        grep 'error: .*planted' said
    done
}

test_a_warning_does_not_stop_a_user() {
    local object
    unset WERROR
    for object in "${objects[@]}"; do
        build_with_a_warning "$object"
        grep 'warning: .*planted' said
    done
}

run_tests
