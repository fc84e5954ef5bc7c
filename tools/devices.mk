# Checks of the device layer: under ThreadSanitizer, which gcc brings with it, and on a third driver.

THREAD_CHECKED = $(addprefix build/threads/,$(PORTABLE_OBJS))
THREAD_FLAGS = -O1 -g1 -fPIC -std=gnu11 -pthread -w -fno-strict-aliasing -fwrapv \
	-ffp-contract=off -fsanitize=thread

# The plain object stands for the headers and generated files that its source needs.
build/threads/%.o: %.c %.o
	@mkdir -p $(@D)
	$(CC) $(filter-out -DHAS_HOST_AVX2,$(CPPFLAGS)) $(THREAD_FLAGS) -c -o $@ $<

build/threads/gpuxml.so: $(THREAD_CHECKED)
	$(CC) $(THREAD_FLAGS) -shared -o $@ $^ $(SHLIB_LINK)

build/threads/start_tsan.so: test/fuzz/start_sanitizer.c
	@mkdir -p $(@D)
	$(CC) -DFOR_THREADS -shared -fPIC -Wl,-z,initfirst -o $@ $<

.PHONY: test-threads test-intel
test-threads:
	@tools/install-packages test
	@test/with-thread-sanitizer /usr/bin/python3 -m pytest -q --tb=short test/test_host_threads.py

test-intel:
	@tools/install-packages test
	@test/intel
