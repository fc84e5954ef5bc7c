# Targets that run against a throwaway cluster. docs/testing.md describes them.

.PHONY: test
test:
	@tools/install-packages test
	@test/run $(SUITES)

build/shim.so: test/driver/shim.c
	@mkdir -p $(@D)
	$(CC) -O2 -Wall -shared -fPIC -o $@ $< -ldl
