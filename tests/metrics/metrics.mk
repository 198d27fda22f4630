# Checks the Prometheus text with Prometheus's own tool, which is too large for `make deps`.

PACKAGES.ci += prometheus

.PHONY: check-promtool
ci: check-promtool
check-promtool: $(BUILD)/tests/metrics_test
	PROMTOOL=promtool $< 'promtool*'
