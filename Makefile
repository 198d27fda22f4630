# Builds libthrmgr. All output goes under $(BUILD).
#
#   make                       the shared and the static library
#   make demo [DIR=tree]       build and run the scan example
#   make install [prefix=DIR]  also uninstall; see pkgconfig/ for dist and distcheck
#   make deps check            install the Debian packages that are missing, then run the tests
#   make check-NAME            run tests/*/NAME_test.c alone; ARGS='pattern*' picks tests in it
#   make examples              build docs/examples/; run-examples also runs them
#   make lint [FILES='a b']    see .ci/ for this, sanitize, valgrind, coverage and abi-check
#
# SANITIZE=thread or SANITIZE=address (which includes UBSan) works with any target, and has a build
# folder of its own. RUN=command wraps each test program, and SKIP='NAME...' leaves some out.
# WERROR=-Werror, here or in the environment, turns warnings into errors, as .ci/run does.
#
# A folder adds its own targets in a fragment, tests/*/*.mk or docs/examples/*/*.mk:
#
#   $(call program,OUTPUT,SOURCES)       link SOURCES with the shared library
#   $(call standalone,OUTPUT,SOURCES)    the same without it; SOURCES may name $(STATIC)
#   $(call test_program,OUTPUT,SOURCES)  a program with CMocka and tests/support/, run by check
#   CHECK_PROGRAMS += OUTPUT             any other program for check, sanitize and valgrind
#   check: TARGET                        any other step; likewise examples, and ci for CI alone
#   PKGS.PATH, FLAGS.PATH, LIBS.PATH     pkg-config packages, compiler flags and linker flags for
#                                        one source file or one folder (no final slash);
#                                        clang-tidy gets them too
#   TIDY_FLAGS.PATH, ARGS.PATH           flags for clang-tidy alone; the arguments of an example
#   PACKAGES += NAME                     Debian packages for `make deps`
#   PACKAGES.LIST += NAME                those for `make deps-LIST`: bench, lint or ci

# Not from the environment, where conda's compilers keep the name of the machine under this name.
BUILD = build$(SANITIZE:%=/%)

CONFIG ?= config.mk
-include $(CONFIG)

CFLAGS ?= -O2 -g
CXXFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

VERSION := $(shell sed -n 's/.*define THRMGR_VERSION "\(.*\)".*/\1/p' include/thrmgr/base.h)
MAJOR := $(firstword $(subst ., ,$(VERSION)))
SONAME := libthrmgr.so.$(MAJOR)
SHARED := $(BUILD)/libthrmgr.so
STATIC := $(BUILD)/libthrmgr.a
HEADERS := $(wildcard include/*.h include/*.hpp include/thrmgr/*.h include/thrmgr/*.hpp)
LIB_SOURCES := $(wildcard thrmgr/*/*.cpp)
# The public functions. Braces, since the pattern holds an unmatched parenthesis.
FUNCTIONS = ${shell sed -n 's/^THRMGR_API[^(]*\<\(thrmgr_[a-z0-9_]*\)(.*/\1/p' $(HEADERS)}
PACKAGES := g++ gcc libc6-dev pkg-config libcmocka-dev

.PHONY: all check check-programs examples run-examples ci deps clean FORCE
.DELETE_ON_ERROR:
.SUFFIXES:
all: $(SHARED) $(STATIC)

# Compiling

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2
# GCC warns of every fence, since TSan draws no ordering from one. That hides no race.
SANITIZE.thread := -fsanitize=thread -Wno-tsan -Wno-unknown-warning-option
SANITIZE.address := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
CODEGEN = -pthread $(if $(SANITIZE),$(or $(SANITIZE.$(SANITIZE)),$(error SANITIZE is thread or address)))

setting = $(foreach path,$2,$($1.$(patsubst %/,%,$(dir $(path)))) $($1.$(path)))
pkg_config = $(if $(strip $2),$(shell $(PKG_CONFIG) $1 $(sort $2)))
objects = $(patsubst %.c,$(BUILD)/obj/%.c.o,$(patsubst %.cpp,$(BUILD)/obj/%.cpp.o,$1))
source_flags = $(strip $(if $(filter %.c %.h,$1),-std=gnu11,-std=c++20) $(WARNINGS) -Iinclude \
    $(if $(filter thrmgr/%,$1),-Ithrmgr -fPIC -fno-plt -fvisibility=hidden -fvisibility-inlines-hidden) \
    $(if $(filter tests/%,$1),-Itests -Ithrmgr -D_GNU_SOURCE) \
    $(patsubst -I%,-isystem %,$(call pkg_config,--cflags,$(call setting,PKGS,$1))) \
    $(call setting,FLAGS,$1))

# With `make -j deps check`, nothing compiles until the packages are in.
BEFORE_COMPILING := $(filter deps deps-%,$(MAKECMDGOALS))

$(BUILD)/obj/%.c.o: %.c $(wildcard $(CONFIG)) | $(BEFORE_COMPILING)
	@mkdir -p $(@D)
	$(CC) $(call source_flags,$<) $(WERROR) $(CODEGEN) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/obj/%.cpp.o: %.cpp $(wildcard $(CONFIG)) | $(BEFORE_COMPILING)
	@mkdir -p $(@D)
	$(CXX) $(call source_flags,$<) $(WERROR) $(CODEGEN) $(CPPFLAGS) $(CXXFLAGS) -MMD -MP -c $< -o $@

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

# The library. nodelete keeps its code mapped for threads that outlive a dlclose. Clang leaves a
# sanitizer's symbols for the program to supply, which -z defs would refuse.

$(SHARED).$(VERSION): $(call objects,$(LIB_SOURCES)) thrmgr/thrmgr.map
	$(CXX) -shared $(CODEGEN) $(CXXFLAGS) -Wl,-soname,$(SONAME),--version-script,thrmgr/thrmgr.map \
	    -Wl,-z,nodelete $(if $(SANITIZE),,-z defs) $(LDFLAGS) $(filter %.o,$^) -o $@

$(SHARED): $(SHARED).$(VERSION)
	ln -sf $(<F) $(BUILD)/$(SONAME)
	ln -sf $(SONAME) $@

$(STATIC): $(call objects,$(LIB_SOURCES))
	rm -f $@
	$(AR) qcsD $@ $^

# Programs

# To link a C program, the linker has to find the C++ runtime that the library needs. It does not
# look in the folder of a compiler that is installed outside the system's.
CXX_RUNTIME = $(dir $(shell $(CXX) -print-file-name=libstdc++.so.6))

define link_rule
$1: $(call objects,$2)
	@mkdir -p $$(@D)
	$(if $(filter %.cpp %.a,$2),$$(CXX) $$(CXXFLAGS),$$(CC) $$(CFLAGS)) $$(CODEGEN) $$(LDFLAGS) $$^ \
	    -Wl,-rpath,'$$(abspath $$(BUILD))',-rpath-link,'$$(CXX_RUNTIME)' $$(call setting,LIBS,$2) \
	    $$(call pkg_config,--libs,$$(call setting,PKGS,$2)) $$(LDLIBS) -o $$@
endef
standalone = $(eval $(call link_rule,$1,$2))
program = $(call standalone,$1,$2 $(SHARED))
test_program = $(call program,$1,$2 $(wildcard tests/support/*.c))$(eval CHECK_PROGRAMS += $1)

PKGS.tests/support := cmocka
LIBS.tests/support := -ldl -lm

# In these folders each NAME_test.c or NAME_test.cpp is a suite, with no need of a fragment.
TOPICS := $(addprefix tests/,pool groups events overload stats host cpp)
$(foreach topic,$(TOPICS),$(eval PKGS.$(topic) := cmocka))
$(foreach source,$(wildcard $(TOPICS:=/*_test.c) $(TOPICS:=/*_test.cpp)), \
    $(call test_program,$(BUILD)/$(basename $(source)),$(source)))

EXAMPLES := $(wildcard docs/examples/*.c docs/examples/*.cpp)
example = $(patsubst docs/%,$(BUILD)/%,$(basename $1))
$(foreach source,$(EXAMPLES),$(call program,$(call example,$(source)),$(source)))
examples: $(call example,$(EXAMPLES))

include $(wildcard tests/*/*.mk docs/*/*.mk docs/examples/*/*.mk pkgconfig/*.mk .ci/*.mk)

# Running

check: check-programs
check-programs: $(addsuffix .run,$(filter-out $(SKIP:%=\%/%_test),$(CHECK_PROGRAMS)))
$(CHECK_PROGRAMS:=.run): %.run: % FORCE
	$(if $(RUN),TEST_WRAPPED=1 $(RUN)) $< $(if $(ARGS),'$(ARGS)')

$(foreach test,$(CHECK_PROGRAMS),$(eval check-$(patsubst %_test,%,$(notdir $(test))): $(test).run))

run-examples: $(EXAMPLES:=.run)
$(EXAMPLES:=.run): %.run: examples
	$(RUN) $(call example,$*) $(ARGS.$*)

deps:
	@.ci/install-packages $(sort $(PACKAGES))

deps-%: deps
	@.ci/install-packages $(sort $(or $(PACKAGES.$*),$(error no package list named $*)))

clean:
	rm -rf $(BUILD)
