# shellcheck shell=bash
# Installs the library from $BUILD into a scratch prefix, where pkg-config and the loader find it.
. tests/harness.sh
top=$PWD
export sources=$top/tests/install
prefix=$scratch/prefix

# make_in PREFIX ARGUMENT...
# Every folder is named, so that none that the caller has configured is touched.
make_in() {
    MAKEFLAGS='' make -s -C "$top" BUILD="$BUILD" DESTDIR= prefix="$1" libdir="$1/lib" \
        includedir="$1/include" mandir="$1/share/man" "${@:2}"
}

# Runs a build of consumer.c, or a program that does the same.
consumer_works() {
    timeout 60 "$@" >said
    [ "$(<said)" = "$VERSION ran 5000" ]
}

needed_by() { readelf -d "$1" | sed -n 's/.*NEEDED.*\[\(.*\)\]/\1/p'; }
links_shared_library() { needed_by "$1" | grep libthrmgr; }

make_in "$prefix" install || exit
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig LD_LIBRARY_PATH=$prefix/lib
