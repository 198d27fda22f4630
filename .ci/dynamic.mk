# The test programs again, under each tool that watches them run.

PACKAGES.ci += valgrind gcovr

.PHONY: sanitize sanitize-thread sanitize-address valgrind coverage
sanitize: sanitize-thread sanitize-address
sanitize-thread sanitize-address: sanitize-%: | $(BEFORE_COMPILING)
	$(MAKE) SANITIZE=$* BUILD=$(BUILD)/$* check-programs

# Valgrind runs one thread at a time; without fair scheduling, one that spins starves the rest.
MEMCHECK := valgrind -q --error-exitcode=1 --leak-check=full --fair-sched=yes --max-threads=4096 \
    --show-leak-kinds=definite,indirect --errors-for-leak-kinds=definite,indirect \
    --suppressions=$(CURDIR)/.ci/memcheck.supp
# What another thread held at a fork is lost to the child, so that suite has no leak check here.
valgrind: export TEST_TIMEOUT ?= 120
valgrind:
	$(MAKE) RUN='$(MEMCHECK)' SKIP=fork check-programs
	$(MAKE) RUN='$(MEMCHECK) --leak-check=no' check-fork

coverage: | $(BEFORE_COMPILING)
	mkdir -p $(BUILD)/coverage
	find $(BUILD)/coverage -name '*.gcda' -delete
	$(MAKE) BUILD=$(BUILD)/coverage CXXFLAGS='-O0 -g --coverage -fprofile-update=atomic' check-programs
	gcovr --root . --filter thrmgr/ --fail-under-line 95 $(BUILD)/coverage/obj/thrmgr
