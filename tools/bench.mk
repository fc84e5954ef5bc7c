# make bench [BENCH='X1 T1 --scale 0.1']. Each file in bench/programs becomes build/bench/bench-NAME.

BENCH_PROGRAMS = $(patsubst bench/programs/%,build/bench/bench-%,\
	$(basename $(wildcard bench/programs/*.c bench/programs/*.cpp)))
BENCH_FLAGS = -O2 -Wall -Wextra -Wno-unused-parameter $(COPT)
BENCH_LIBS_pugixml = -lpugixml
BENCH_LIBS_hyperscan = -lhs
BENCH_LIBS_parasail = -lparasail

# Peers from PyPI. Those that Python cannot find already are installed into BENCH_PYTHONPATH.
BENCH_MODULES = duckdb numpy rapidfuzz
BENCH_PYTHONPATH = $(CURDIR)/build/bench/python
BENCH_ENVIRONMENT = PYTHONPATH=$${PYTHONPATH:+$$PYTHONPATH:}$(BENCH_PYTHONPATH)

build/bench/bench-%: bench/programs/%.c
	@mkdir -p $(@D)
	$(CC) $(BENCH_FLAGS) -o $@ $< $(BENCH_LIBS_$*) -lm

build/bench/bench-%: bench/programs/%.cpp
	@mkdir -p $(@D)
	$(CXX) $(BENCH_FLAGS) -o $@ $< $(BENCH_LIBS_$*)

.PHONY: demo bench bench-logical bench-programs
bench-programs: $(BENCH_PROGRAMS)

bench:
	@tools/install-packages bench
	@for module in $(BENCH_MODULES); do \
		$(BENCH_ENVIRONMENT) /usr/bin/python3 -c "import $$module" 2>/dev/null || \
		/usr/bin/python3 -m pip install -q --upgrade \
			--target $(BENCH_PYTHONPATH) $$module || exit; \
	done
	$(BENCH_ENVIRONMENT) PGCONF='-c shared_buffers=1GB -c max_wal_size=16GB $(PGCONF)' \
		test/with-cluster /usr/bin/python3 -m bench $(BENCH)
	$(if $(filter-out --%,$(firstword $(BENCH))),,$(MAKE) bench-logical)

bench-logical:
	$(MAKE) bench PGCONF='-c wal_level=logical' BENCH='E3logical --json build/logical.json $(BENCH)'

demo:
	@tools/install-packages
	@echo 'Building the extension and starting a throwaway cluster.'
	@test/with-cluster bench/demo
