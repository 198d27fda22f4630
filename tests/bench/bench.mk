# The benchmark. Any .c or .cpp file in these folders is part of it, so a row is one file in rows/.
#
#   make bench [ARGS='--quick']   every row beside its peers; ARGS=--help lists the options
#   make sweep [ARGS=...]         untuned loads beside the textbook pool
#   make chart [ROWS=regex]       $(BUILD)/bench/bench.svg, from the last `make bench`
#   make bench-programs           build only

BENCH_OUT := $(BUILD)/bench
BENCH_SOURCES := $(sort $(wildcard $(foreach folder,frame load ours peers rows, \
    tests/bench/$(folder)/*.c tests/bench/$(folder)/*.cpp)))

PACKAGES.bench += libbenchmark-dev libglib2.0-dev libaprutil1-dev libuv1-dev libboost-dev \
    libtbb-dev libconcurrentqueue-dev
PKGS.tests/bench/frame/main.cpp := benchmark
# The analyser takes no system header to keep a pointer, so it sees a leak in every registration.
TIDY_FLAGS.tests/bench/frame/main.cpp := --no-system-header-prefix=benchmark/
PKGS.tests/bench/peers/apr.cpp := apr-1 apr-util-1
PKGS.tests/bench/peers/glib.cpp := glib-2.0
PKGS.tests/bench/peers/libuv.cpp := libuv
PKGS.tests/bench/rows/timers.cpp := libuv
PKGS.tests/bench/peers/tbb.cpp := tbb
PKGS.tests/bench/rows/scheduler.cpp := libuv

$(call program,$(BENCH_OUT)/bench,$(BENCH_SOURCES))

# The same trial, with the library linked statically, and loaded by dlopen behind a plugin.
BENCH_TRIAL := $(addprefix tests/bench/,linkage/trial_main.cpp frame/trial.cpp ours/ours.cpp \
    load/ledger.cpp load/load.cpp load/machine.cpp load/work.cpp)
$(call standalone,$(BENCH_OUT)/trial-static,$(BENCH_TRIAL) tests/bench/ours/calls.c $(STATIC))
$(call standalone,$(BENCH_OUT)/trial-dlopen,$(BENCH_TRIAL) tests/bench/linkage/dlopen.cpp)
$(call program,$(BENCH_OUT)/calls.so,tests/bench/linkage/plugin.c)
FLAGS.tests/bench/linkage/plugin.c := -fPIC
LIBS.tests/bench/linkage/plugin.c := -shared
LIBS.tests/bench/linkage/dlopen.cpp := -ldl

.PHONY: bench sweep chart bench-programs
bench-programs: $(addprefix $(BENCH_OUT)/,bench trial-static trial-dlopen calls.so)

bench: bench-programs
	$(BENCH_OUT)/bench $(ARGS)

sweep: $(BENCH_OUT)/bench
	$(BENCH_OUT)/bench --sweep $(ARGS)

chart:
	awk -v rows='$(ROWS)' -f tests/bench/chart.awk $(BENCH_OUT)/bench.csv > $(BENCH_OUT)/bench.svg
