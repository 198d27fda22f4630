# A locale with a decimal comma. localedef's status 1 is a warning: here, of the missing categories.
FLAGS.tests/stats/report_test.c := -DLOCALES='"$(abspath $(BUILD)/locales)"'
$(BUILD)/tests/stats/report_test: | $(BUILD)/locales/comma/LC_NUMERIC
$(BUILD)/locales/comma/LC_NUMERIC: tests/stats/comma.locale tests/stats/ascii.charmap
	@mkdir -p $(@D)
	localedef --quiet -c -i $< -f $(word 2,$^) $(@D) || [ $$? = 1 ]

# Checks the Prometheus text with Prometheus's own tool, which is too large for `make deps`.
PACKAGES.ci += prometheus

.PHONY: check-promtool
ci: check-promtool
check-promtool: $(BUILD)/tests/stats/metrics_test
	PROMTOOL=promtool $< 'promtool*'
