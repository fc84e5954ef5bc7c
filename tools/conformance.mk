# make conformance CORPUS=folder: public files with their right answers, on every device.

.PHONY: conformance
conformance:
	@test -f '$(CORPUS)/small-cases.json' || { echo 'CORPUS must name the corpus folder' >&2; false; }
	@tools/install-packages test
	@CORPUS='$(abspath $(CORPUS))' test/with-cluster \
		/usr/bin/python3 -m pytest -q -ra --tb=short test/conformance.py
