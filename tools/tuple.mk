# The table with which kernels read floating-point numbers.

GENERATED += build/powers_of_five.h

build/powers_of_five.h: tools/powers_of_five.py
	mkdir -p build
	$(PYTHON) $< >$@.tmp
	mv $@.tmp $@
