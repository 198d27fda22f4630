# The library hides its cgroup parser, so the suite links a copy.
$(BUILD)/tests/host/cgroup_test: $(call objects,$(addprefix thrmgr/sys/,cpus.cpp descriptor.cpp memory.cpp))
