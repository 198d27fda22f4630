# What single suites need beyond the shared library.

# The library hides its cgroup parser, so the suite links a copy.
$(BUILD)/tests/cgroup_test: $(call objects,$(addprefix thrmgr/sys/,cpus.cpp descriptor.cpp memory.cpp))

# A locale with a decimal comma. localedef's status 1 is a warning: here, of the missing categories.
FLAGS.tests/report_test.c := -DLOCALES='"$(abspath $(BUILD)/locales)"'
$(BUILD)/tests/report_test: | $(BUILD)/locales/comma/LC_NUMERIC
$(BUILD)/locales/comma/LC_NUMERIC: tests/support/comma.locale tests/support/ascii.charmap
	@mkdir -p $(@D)
	localedef --quiet -c -i $< -f $(word 2,$^) $(@D) || [ $$? = 1 ]
