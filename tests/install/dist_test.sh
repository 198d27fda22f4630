#!/bin/bash
# Builds, tests, installs and uninstalls the tarball in $1, and a clone of this repository.
. tests/harness.sh
tarball=$(realpath "$1")
top=$PWD
export MAKEFLAGS
MAKEFLAGS=-j$(nproc)

# scan_works SOURCE_TREE LIBDIR
# Builds and runs the scan example here, against the installed library.
scan_works() {
    local flags
    cp "$1/docs/examples/scan.c" .
    read -ra flags < <(PKG_CONFIG_PATH=$2/pkgconfig pkg-config --cflags --libs thrmgr)
    cc scan.c "${flags[@]}" -o scan
    LD_LIBRARY_PATH=$2 ./scan "$1" thrmgr_submit >found
    grep -rlF thrmgr_submit "$1" | sort | cmp - found
}

test_the_tarball_passes_outside_its_source_tree_and_leaves_nothing_behind() {
    mkdir source objects
    tar -xf "$tarball" -C source --strip-components=1
    cp -r source pristine
    (cd objects && ../source/configure --prefix=/opt/thrmgr --libdir=/opt/thrmgr/lib64)
    make -C objects
    make -C objects check
    make -C objects install "DESTDIR=$PWD/stage" DOXYGEN=absent
    [ -s stage/opt/thrmgr/share/man/man3/thrmgr_submit.3 ]
    PKG_CONFIG_SYSROOT_DIR=$PWD/stage scan_works source "$PWD/stage/opt/thrmgr/lib64"
    make -C objects uninstall "DESTDIR=$PWD/stage"
    make -C objects distclean
    [ "$(find stage objects ! -type d)" = objects/Makefile ]
    diff -r source pristine
}

test_a_clone_installs_without_doxygen_and_runs_the_demo() {
    local prefix=$PWD/prefix
    git clone "file://$top" clone
    make -C clone install "prefix=$prefix" DOXYGEN=absent
    scan_works clone "$prefix/lib"
    make -C clone demo DIR=include SIGNATURES=thrmgr_submit | grep -x include/thrmgr/pool.h
    (cd clone && autoreconf -i && ./configure "--prefix=$prefix")
    make -C clone uninstall
    [ -z "$(find prefix ! -type d)" ]
    [ -z "$(git -C clone status --porcelain)" ]
}

run_tests
