# The pool's real code under a model checker. thrmgr/workers/protocol.md says what that shows.
#
#   make model [RUNS=n] [ONLY='pattern*']   run each scenario n times
#   make model-mutations                    break the code in each listed way; each must be caught

PACKAGES.ci += relacy-dev binutils

RUNS ?= 2000
ONLY ?= *

# The library to check, and where its build goes.
MODEL_ROOT := thrmgr
MODEL_OUT := $(BUILD)/model

MODEL_LIBRARY := $(patsubst $(MODEL_ROOT)/%,%,$(wildcard \
    $(patsubst %,$(MODEL_ROOT)/%/*.cpp,job wait queue workers pool scheduler))) events/strand.cpp \
    $(patsubst %,sys/%.cpp,lock ref spin hooks escape) \
    $(patsubst %,api/%.cpp,boundary classic exclusive group pool scheduler strand)
MODEL_SCENARIOS := $(sort $(wildcard tests/model/scenarios/*.cpp)) tests/model/shim/system.cpp
MODEL_OBJECTS := $(MODEL_LIBRARY:%=$(MODEL_OUT)/library/%.o) $(MODEL_SCENARIOS:%=$(MODEL_OUT)/%.o) \
    $(patsubst %,$(BUILD)/model/%.o,$(sort $(wildcard tests/model/checker/*.cpp)))

FLAGS.tests/model/scenarios := -iquote tests/model/shim
FLAGS.tests/model/shim := -iquote tests/model/shim
# The modelled system has no use for the real one's settings.
TIDY_FLAGS.tests/model/shim := -Wno-unused-private-field

# Always GCC: Clang leaves the copying of structs to the sanitizer's run-time library, unchecked.
# Relacy switches stacks with longjmp, which fortification forbids.
MODEL_CXX := g++ -std=c++20 -g1 -fno-pie -U_FORTIFY_SOURCE -Iinclude -Itests
MODEL_COMPILE = mkdir -p $(@D) && $(MODEL_CXX) $(WARNINGS) $(WERROR) -MMD -MP -c $< -o $@
MODEL_WATCHED = -O1 -iquote tests/model/shim -I$(MODEL_ROOT) -ffunction-sections \
    -fsanitize=thread --param tsan-instrument-func-entry-exit=0

$(MODEL_OUT)/library/%.o: $(MODEL_ROOT)/% | $(BEFORE_COMPILING)
	$(MODEL_COMPILE) $(MODEL_WATCHED)

# The model's atomics are larger than real ones, so a strand is over its size limit here.
$(MODEL_OUT)/library/events/strand.cpp.o: MODEL_WATCHED += '-Dstatic_assert(...)='

$(MODEL_SCENARIOS:%=$(MODEL_OUT)/%.o): $(MODEL_OUT)/%.o: % | $(BEFORE_COMPILING)
	$(MODEL_COMPILE) $(MODEL_WATCHED)

$(BUILD)/model/tests/model/checker/%.o: tests/model/checker/% | $(BEFORE_COMPILING)
	$(MODEL_COMPILE) -O2 -Ithrmgr

-include $(MODEL_OBJECTS:.o=.d)

# The calls that no scenario makes are left out, and with them what they would need.
$(MODEL_OUT)/model: $(MODEL_OBJECTS)
	$(MODEL_CXX) -no-pie -Wl,--gc-sections $^ -o $@

.PHONY: model model-mutations
ci: model model-mutations

model: $(MODEL_OUT)/model
	$< $(RUNS) '$(ONLY)'

MODEL_MUTANT := $(BUILD)/model/mutant
model-mutations: $(MODEL_OUT)/model
	tests/model/mutate $(MODEL_MUTANT)
	$(MAKE) MODEL_ROOT=$(MODEL_MUTANT)/thrmgr MODEL_OUT=$(MODEL_MUTANT) $(MODEL_MUTANT)/model
	tests/model/catch-mutants $(MODEL_MUTANT) $(RUNS)
