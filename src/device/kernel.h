/* Programs and kernels as tools/embed_kernels.py describes them. Needs no PostgreSQL header. */
#ifndef GPUXML_DEVICE_KERNEL_H
#define GPUXML_DEVICE_KERNEL_H

#include "kernels/lib/types.h"

#define MAX_KERNEL_ARGUMENTS 24
#define MAX_DEVICES 16

/* A device can hold two builds of each program: with and without GPU_SHAPE. */
#define MAX_BUILDS (2 * MAX_DEVICES)

/* A bit for each program. */
typedef u64 ProgramSet;

typedef struct Program
{
	const char *name;
	const char *subject; /* its folder in kernels/ */
	const char *digest;  /* of the source */
	const char *source;
	bool has_vectors; /* which can be wider on a CPU device than on the host */
	int index;        /* its bit in a ProgramSet */
} Program;

/* Each program calls this when the library is loaded. */
extern void program_enlist(Program *program);

/*
 * On x86-64 the Makefile compiles each program twice: for any such CPU, with HAS_HOST_AVX2, and for
 * those with AVX2, with HOST_AVX2. The second build has nothing but its entries.
 */
typedef void HostEntry(u32 first, u32 end, void *const *arguments);

#ifdef HOST_AVX2
#define HOST_ENTRY(name) name##_avx2
#else
#define HOST_ENTRY(name) name
#endif

#ifdef HAS_HOST_AVX2
#define HOST_ENTRIES(name)                                                                         \
	{                                                                                              \
		name, name##_avx2                                                                          \
	}
#else
#define HOST_ENTRIES(name)                                                                         \
	{                                                                                              \
		name, name                                                                                 \
	}
#endif

typedef struct Kernel
{
	Program *program;
	const char *name;
	HostEntry *host[2]; /* without and with AVX2 */
	bool is_group;
	u32 lanes;
	u32 argument_count;
	u32 argument_sizes[MAX_KERNEL_ARGUMENTS]; /* 0 for a buffer */
	void *builds[MAX_BUILDS];                 /* cl_kernel, made on first use */
} Kernel;

#endif
