# Targets that run against a throwaway cluster. docs/testing.md describes them.

.PHONY: test test-faults test-oclgrind test-majors test-package test-upgrade test-assertions stress
test:
	@tools/install-packages test
	@test/run $(SUITES)

test-faults:
	@$(MAKE) -s test SUITES=faults

test-oclgrind:
	@tools/install-packages test oclgrind
	@SERVER_WRAPPER='oclgrind --data-races --check-api --max-errors 20' \
		test/with-cluster /usr/bin/python3 -m pytest -q --tb=short test/under_oclgrind.py

test-majors:
	@tools/install-packages test
	@test/majors $(MAJORS)

test-package:
	@tools/install-packages test
	@test/package

test-upgrade:
	@tools/install-packages test
	@test/with-cluster /usr/bin/python3 -m pytest -q --tb=short test/under_upgrade.py

test-assertions:
	@tools/install-packages test assertions
	@test/with-assertions

stress:
	@tools/install-packages test
	@test/with-cluster /usr/bin/python3 test/slow_inputs.py
	@test/with-cluster /usr/bin/python3 test/stress.py $(STRESS)

build/shim.so: test/driver/shim.c
	@mkdir -p $(@D)
	$(CC) -O2 -Wall -D_GNU_SOURCE -shared -fPIC -o $@ $< -ldl
