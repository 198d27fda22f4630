# `make lint` checks the format and runs the linters; `make format` rewrites the format.
# FILES='a b' limits either to those files. clang-tidy reaches a header through its includers.
# The layers are checked whatever FILES says, since a cycle belongs to no one file.

PACKAGES.lint += clang-format clang-tidy shellcheck

FILES ?= $(shell find include thrmgr tests docs pkgconfig .ci -type f)
C_FILES = $(filter %.c %.h %.cpp %.hpp,$(FILES))
SCRIPTS = $(shell grep -lE '^.!.*\<(ba)?sh$$' $(FILES))

.PHONY: lint lint-format lint-shell lint-layers format
lint: lint-format lint-shell lint-layers $(addsuffix .tidy,$(filter %.c %.cpp,$(FILES)))

lint-format: | $(BEFORE_COMPILING)
	$(if $(C_FILES),@clang-format --dry-run --Werror $(C_FILES))

lint-shell: | $(BEFORE_COMPILING)
	$(if $(SCRIPTS),shellcheck -x $(SCRIPTS))

lint-layers:
	@.ci/check-layers thrmgr

%.tidy: % FORCE | $(BEFORE_COMPILING)
	@echo clang-tidy $<
	@clang-tidy --quiet $< -- $(call source_flags,$<) -Wthread-safety -fno-caret-diagnostics \
	    $(call setting,TIDY_FLAGS,$<)

format:
	@clang-format -i $(C_FILES)
