# Packages of the last commit. Each target prints the names of the files that it made.

VERSION_OF_CONTROL = $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" gpuxml.control)
DIST_NAME = gpuxml-$(VERSION_OF_CONTROL)

.PHONY: dist deb

# An archive for PGXN.
dist:
	@mkdir -p build
	@git archive --format zip --prefix $(DIST_NAME)/ --output build/$(DIST_NAME).zip HEAD
	@echo build/$(DIST_NAME).zip

# A Debian package for each PostgreSQL major that the system supports.
deb:
	@tools/install-packages deb >&2
	@rm -rf build/deb && mkdir -p build/deb
	@git archive --prefix $(DIST_NAME)/ HEAD | tar -x -C build/deb
	@cd build/deb/$(DIST_NAME) && cp debian/control.in debian/control && cp LICENSE debian/copyright && \
		pg_buildext updatecontrol >&2 && env -u MAKEFLAGS -u MAKELEVEL dpkg-buildpackage -b -us -uc >&2
	@ls build/deb/postgresql-*-gpuxml_*.deb
