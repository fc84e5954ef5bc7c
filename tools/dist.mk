# make dist: the last commit as an archive for PGXN. It prints the archive's name.

DIST_NAME = gpuxml-$(shell sed -n "s/^default_version = '\(.*\)'/\1/p" gpuxml.control)

.PHONY: dist
dist:
	@mkdir -p build
	@git archive --format zip --prefix $(DIST_NAME)/ --output build/$(DIST_NAME).zip HEAD
	@echo build/$(DIST_NAME).zip
