# The tests on other toolchains: the newest GCC and Clang, and aarch64.

NEWEST_GCC := 16
NEWEST_CLANG := 22
PACKAGES.ci += clang-$(NEWEST_CLANG) dpkg-dev g++-aarch64-linux-gnu qemu-user
HARDENING = $(shell DEB_BUILD_MAINT_OPTIONS=hardening=+all dpkg-buildflags --export=cmdline)

.PHONY: newest newest-gcc newest-clang aarch64
newest: newest-gcc newest-clang

# The long tests are only built here. Other stages run them.
NEWEST_GOALS = BUILD=$(BUILD)/$@ WERROR=-Werror examples check \
    $(patsubst $(BUILD)/%,$(BUILD)/$@/%,$(STRESS) $(SCALE))

# Debian has no such GCC. Conda's sees none of the system's libraries, so the tests get theirs from
# conda too. The flags, which harden, are those that a user of the activated environment has.
CONDA_PACKAGES := gxx_linux-64=$(NEWEST_GCC) sysroot_linux-64=2.34 pkg-config cmocka libuv glib
IN_CONDA = .ci/conda-run $(BUILD)/conda '$(CONDA_PACKAGES)'
# The demo goes alone, since it starts a make of its own that would race for the same files.
newest-gcc: | $(BEFORE_COMPILING)
	$(IN_CONDA) $(MAKE) BUILD=$(BUILD)/$@ WERROR=-Werror demo
	$(IN_CONDA) $(MAKE) $(NEWEST_GOALS)

newest-clang: | $(BEFORE_COMPILING)
	$(MAKE) CC=clang-$(NEWEST_CLANG) CXX=clang++-$(NEWEST_CLANG) $(HARDENING) $(NEWEST_GOALS)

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
