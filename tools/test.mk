# Targets that run against a throwaway cluster. docs/testing.md describes them.

.PHONY: test
test:
	@tools/install-packages test
	@test/run $(SUITES)
