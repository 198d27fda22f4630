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
# The suites that need other packages are left out.
CROSS := aarch64-linux-gnu
SYSROOT = $(abspath $(BUILD)/aarch64-sysroot)
CROSS_LIBDIR = $(SYSROOT)/usr/lib/$(CROSS)
CROSS_SKIP = $(foreach test,$(CHECK_PROGRAMS:$(BUILD)/%=%), \
    $(if $(PKGS.$(test).c)$(PKGS.$(test).cpp),$(notdir $(test:_test=))))

$(BUILD)/aarch64-sysroot:
	.ci/unpack-packages arm64 $@ libcmocka-dev libcmocka0

aarch64: $(BUILD)/aarch64-sysroot | $(BEFORE_COMPILING)
	PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) PKG_CONFIG_LIBDIR=$(CROSS_LIBDIR)/pkgconfig TEST_TIMEOUT=120 \
	$(MAKE) BUILD=$(BUILD)/$@ CC=$(CROSS)-gcc CXX=$(CROSS)-g++ AR=$(CROSS)-ar SKIP='$(strip $(CROSS_SKIP))' \
	    RUN='qemu-aarch64 -L /usr/$(CROSS) -E LD_LIBRARY_PATH=$(CROSS_LIBDIR)' check-programs
