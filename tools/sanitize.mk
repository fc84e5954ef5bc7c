# The library under ASan and UBSan, with libFuzzer in it. docs/fuzzing.md describes the targets.

CLANG_FOR_SANITIZERS ?= clang
SANITIZED = $(addprefix build/sanitize/,$(PORTABLE_OBJS) test/fuzz/driver.o test/fuzz/inflate.o)
SANITIZE_FLAGS = -O1 -gline-tables-only -fPIC -std=gnu11 -pthread -w -fno-strict-aliasing \
	-ffp-contract=off -fno-omit-frame-pointer -fno-sanitize-recover=all -shared-libsan \
	-fsanitize=address,undefined,fuzzer-no-link

# Our own assertions are checked too, although the server was built without its own.
SANITIZE_FLAGS += -DUSE_ASSERT_CHECKING

# An empty buffer is a null pointer, to which kernels may add zero.
SANITIZE_FLAGS += -fno-sanitize=pointer-overflow

FUZZER_LIBRARY = libclang_rt.fuzzer_no_main-$(shell uname -m).a
FUZZ_SECONDS ?= 600
UNDER_FUZZER = test/with-sanitizers /usr/bin/python3 -m pytest -q -rP --tb=short \
	--show-capture=stdout test/under_fuzzer.py $(if $(TARGETS),-k '$(TARGETS)')

# The plain object stands for the headers and generated files that its source needs.
build/sanitize/%.o: %.c %.o
	@mkdir -p $(@D)
	$(CLANG_FOR_SANITIZERS) $(CPPFLAGS) $(SANITIZE_FLAGS) -c -o $@ $<

# The driver's functions are not among those that the plain library exports.
build/sanitize/gpuxml.so: $(SANITIZED)
	$(CLANG_FOR_SANITIZERS) $(SANITIZE_FLAGS) -shared -o $@ $^ \
		$(filter-out %exports.map,$(SHLIB_LINK)) -l:libstdc++.so.6 \
		$$($(CLANG_FOR_SANITIZERS) -print-file-name=$(FUZZER_LIBRARY))

build/sanitize/start_asan.so: test/fuzz/start_sanitizer.c
	@mkdir -p $(@D)
	$(CC) -shared -fPIC -Wl,-z,initfirst -o $@ $<

.PHONY: test-sanitize test-sanitize-quick fuzz fuzz-quick
test-sanitize-quick:
	@tools/install-packages test fuzz
	@test/with-sanitizers bash -c 'make -s installcheck || { head -n 300 regression.diffs; exit 1; }'

test-sanitize: test-sanitize-quick
	@test/with-sanitizers /usr/bin/python3 -m pytest -q -ra --tb=short test \
		--ignore=test/test_driver_hazards.py --ignore=test/test_faults.py

fuzz:
	@tools/install-packages test fuzz
	@FUZZ_SECONDS=$(FUZZ_SECONDS) $(UNDER_FUZZER)

fuzz-quick:
	@tools/install-packages test fuzz
	@FUZZ_SECONDS=0 $(UNDER_FUZZER)
