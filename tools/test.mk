# Targets that run against a throwaway cluster.

.PHONY: test
test:
	test/run
