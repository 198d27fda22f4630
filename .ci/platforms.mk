# The tests on other toolchains: GCC and Clang with Debian's hardening flags, and aarch64.

PACKAGES.ci += clang dpkg-dev g++-aarch64-linux-gnu qemu-user
HARDENING = $(shell DEB_BUILD_MAINT_OPTIONS=hardening=+all dpkg-buildflags --export=cmdline)

.PHONY: hardened hardened-gcc hardened-clang aarch64
hardened: hardened-gcc hardened-clang
hardened-gcc: COMPILERS := CC=gcc CXX=g++
hardened-clang: COMPILERS := CC=clang CXX=clang++
hardened-gcc hardened-clang: | $(BEFORE_COMPILING)
	$(MAKE) BUILD=$(BUILD)/$@ $(COMPILERS) $(HARDENING) check

# CMocka for arm64 is unpacked under the build folder, so the system needs no second architecture.
# Left out are the suites that need other packages, and those that start threads in the child of
# a threaded process, where qemu 7.2 fails an assertion of its own.
CROSS := aarch64-linux-gnu
SYSROOT = $(abspath $(BUILD)/aarch64-sysroot)
CROSS_LIBDIR = $(SYSROOT)/usr/lib/$(CROSS)
CROSS_SKIP = fork fork_handlers retune default_pool background $(foreach test,$(CHECK_PROGRAMS:$(BUILD)/%=%), \
    $(if $(PKGS.$(test).c)$(PKGS.$(test).cpp),$(notdir $(test:_test=))))
HOST_SYS_FUTEX = $(shell echo SYS_futex | $(CC) -E -P -include sys/syscall.h - | tail -n 1)

$(BUILD)/aarch64-sysroot:
	.ci/unpack-packages arm64 $@ libcmocka-dev libcmocka0

aarch64: $(BUILD)/aarch64-sysroot | $(BEFORE_COMPILING)
	PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) PKG_CONFIG_LIBDIR=$(CROSS_LIBDIR)/pkgconfig \
	$(MAKE) BUILD=$(BUILD)/$@ CC=$(CROSS)-gcc CXX=$(CROSS)-g++ AR=$(CROSS)-ar SKIP='$(strip $(CROSS_SKIP))' \
	    FLAGS.tests/support/actor.c='-include .ci/host_futex.h -DHOST_SYS_FUTEX=$(HOST_SYS_FUTEX)' \
	    RUN='qemu-aarch64 -L /usr/$(CROSS) -E LD_LIBRARY_PATH=$(CROSS_LIBDIR)' check-programs
