EXTENSION = gpuxml
MODULE_big = gpuxml
DATA = $(wildcard sql/gpuxml--*.sql)
REGRESS = $(sort $(basename $(notdir $(wildcard expected/*.out))))
REGRESS_OPTS = --load-extension=gpuxml --encoding=UTF8 --no-locale

PG_CONFIG ?= pg_config

# Every .cl file is one OpenCL program, and also one object of the host device.
PROGRAMS = $(wildcard kernels/*/*.cl)
LAUNCHERS = $(PROGRAMS:kernels/%.cl=build/launch/%.h)
OBJS = $(patsubst %.c,%.o,$(sort $(shell find src -name "*.c"))) $(PROGRAMS:kernels/%.cl=build/launch/%.o)
PORTABLE_OBJS := $(OBJS)

# See HostEntry in src/device/kernel.h.
ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine 2>/dev/null)),)
OBJS += $(PROGRAMS:kernels/%.cl=build/launch/%.avx2.o)
$(PROGRAMS:kernels/%.cl=build/launch/%.o): private override CPPFLAGS += -DHAS_HOST_AVX2
endif

# ISA-L inflates faster than zlib, but not every system has it. `make ISAL=` leaves it out.
ISAL := $(shell pkg-config --libs libisal 2>/dev/null)

PG_CPPFLAGS = -Isrc -I. -Ibuild $(shell pkg-config --cflags libxml-2.0 2>/dev/null) \
	$(if $(ISAL),-DHAS_ISAL)
PG_CFLAGS = -std=gnu11 -Wno-declaration-after-statement -ffp-contract=off -pthread -MMD -MP \
	-fno-semantic-interposition
SHLIB_LINK = -lOpenCL -lxml2 -larchive -lz -lbz2 -llzma -lzstd $(ISAL) -lm -pthread \
	-Wl,-Bsymbolic -Wl,--version-script=src/exports.map
EXTRA_CLEAN = build $(OBJS:.o=.d)

# PostgreSQL's JIT has nothing to gain from inlining this library.
override with_llvm = no

# `make demo` and `make test` install PostgreSQL themselves, so they must work without it.
PGXS := $(wildcard $(shell $(PG_CONFIG) --pgxs 2>/dev/null))
ifdef PGXS
include $(PGXS)
else
all install installcheck:
	$(error $(PG_CONFIG) names no PostgreSQL to build for; tools/install-packages installs one)
endif

# PGXS sets this to what PostgreSQL was built with, which may be nothing.
PYTHON = python3
include $(wildcard tools/*.mk)

build/launch/%.c build/launch/%.h: kernels/%.cl tools/embed_kernels.py | $(GENERATED)
	$(PYTHON) tools/embed_kernels.py $< build/launch/$*

build/launch/%.avx2.o: build/launch/%.c
	$(COMPILE.c) -DHOST_AVX2 -mavx2 -mbmi -mbmi2 -mpopcnt -o $@ $<

$(OBJS): | $(LAUNCHERS)
.SECONDARY:
-include $(wildcard $(OBJS:.o=.d) build/launch/*/*.deps)
