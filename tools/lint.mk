# make lint [FILES='a.c b.py']. Headers and kernels are also checked through what includes them.

RUFF_VERSION = 0.17.8
MYPY_VERSION = 2.5.0

FILES = $(wildcard $(shell git ls-files -co --exclude-standard 2>/dev/null))
LINT_SHELL = $(shell grep -lE '^.(!.*bash| shellcheck shell)' /dev/null $(FILES))
LINT_FORMAT = $(filter %.c %.cpp %.h %.cl,$(FILES))
LINT_PYTHON = $(filter %.py,$(FILES))
LINT_TYPED = $(filter-out test/%,$(LINT_PYTHON))
LINT_C = $(filter %.c,$(FILES)) $(patsubst kernels/%.cl,build/launch/%.c,$(filter kernels/%.cl,$(FILES)))

# PostgreSQL's headers count as the system's. Its callbacks have parameters that few use.
LINT_FLAGS = $(CPPFLAGS) -isystem $(includedir_server) -std=gnu11 \
	-Wall -Wextra -Wno-unused-parameter -Werror

# The pinned Python tools: from PATH if they are there, else from a virtual environment.
LINT_PATH = PATH=$(CURDIR)/build/venv/bin:$$PATH

.PHONY: lint lint-format lint-shell lint-python lint-includes lint-c
lint:
	@tools/install-packages lint bench
	@$(MAKE) -s -k -j$$(nproc) -O lint-format lint-shell lint-python lint-includes lint-c

lint-format:
	$(if $(LINT_FORMAT),clang-format --dry-run -Werror $(LINT_FORMAT))

lint-includes:
	$(PYTHON) tools/check_includes.py

lint-shell:
	$(if $(LINT_SHELL),shellcheck -x $(LINT_SHELL))

lint-python:
	export $(LINT_PATH); \
	{ ruff --version | grep -qF $(RUFF_VERSION) && mypy --version | grep -qF $(MYPY_VERSION); } \
		2>/dev/null || { /usr/bin/python3 -m venv build/venv && \
		build/venv/bin/pip install -q ruff==$(RUFF_VERSION) mypy==$(MYPY_VERSION); }
	$(if $(LINT_PYTHON),$(LINT_PATH) ruff check -q $(LINT_PYTHON))
	$(if $(LINT_PYTHON),$(LINT_PATH) ruff format -q --diff $(LINT_PYTHON))
	$(if $(LINT_TYPED),$(LINT_PATH) mypy --strict --no-error-summary \
		--python-executable /usr/bin/python3 $(LINT_TYPED))

lint-c: $(LINT_C:%=build/lint/%.ok)

# gcc finds some faults only when it optimises, so it compiles in full.
build/lint/%.ok: % .clang-tidy | $(LAUNCHERS)
	@mkdir -p $(@D)
	$(CC) $(LINT_FLAGS) -O2 -fno-strict-aliasing -MMD -MP -MT $@ -MF $@.d -S -o /dev/null $<
	clang-tidy --quiet $< -- $(LINT_FLAGS) 2>$@.log || { cat $@.log; false; }
	@touch $@

-include $(shell find build/lint -name '*.ok.d' 2>/dev/null)
