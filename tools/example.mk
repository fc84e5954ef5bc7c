# The library with the worked example of docs/adding-a-computation.md added, for its test.

EXAMPLE_OBJS = build/example/knapsack.o build/example/kernels.o

build/example/kernels.c: test/example/knapsack.cl $(wildcard kernels/diagonal/*.h kernels/lib/*.h) \
		tools/embed_kernels.py
	$(PYTHON) tools/embed_kernels.py $< $(basename $@)

build/example/knapsack.o: test/example/knapsack.c build/example/kernels.c $(wildcard src/*/*.h)
	$(COMPILE.c) -o $@ $<

build/example/knapsack.so: $(OBJS) $(EXAMPLE_OBJS)
	$(CC) $(CFLAGS) -shared -o $@ $^ $(LDFLAGS) $(LDFLAGS_SL) $(SHLIB_LINK)
