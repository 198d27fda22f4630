dnl Optional: plain `make` works without it. configure records its choices in config.mk, which the
dnl Makefile reads. In a separate build folder it also writes a Makefile that forwards to the real one.
AC_INIT([libthrmgr],
        m4_esyscmd_s([sed -n 's/.*define THRMGR_VERSION "\(.*\)".*/\1/p' include/thrmgr/base.h]))
AC_CONFIG_SRCDIR([include/thrmgr.h])

AC_PROG_CC
AC_PROG_CXX
AC_CHECK_TOOL([AR], [ar])

AC_LANG([C++])
AC_MSG_CHECKING([whether $CXX supports C++20])
given_cxxflags=$CXXFLAGS
CXXFLAGS="-std=c++20 $CXXFLAGS"
AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <bit>]], [[static_assert(std::bit_ceil(3U) == 4);]])],
                  [AC_MSG_RESULT([yes])],
                  [AC_MSG_RESULT([no])
                   AC_MSG_ERROR([a C++20 compiler is needed; name one with CXX=])])
CXXFLAGS=$given_cxxflags

AC_CONFIG_FILES([config.mk:pkgconfig/config.mk.in])
AS_IF([test "$srcdir" != .], [AC_CONFIG_FILES([Makefile:pkgconfig/forward.mk.in])])
AC_OUTPUT
