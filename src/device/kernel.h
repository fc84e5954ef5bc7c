/* Programs and kernels as tools/embed_kernels.py describes them. Needs no PostgreSQL header. */
#ifndef GPUXML_DEVICE_KERNEL_H
#define GPUXML_DEVICE_KERNEL_H

#include "kernels/lib/types.h"

#define MAX_KERNEL_ARGUMENTS 24
#define MAX_DEVICES 16

/* A device can hold two builds of each program: with and without GPU_SHAPE. */
#define MAX_BUILDS (2 * MAX_DEVICES)

typedef struct Program
{
	const char *name;
	const char *digest; /* of the source */
	const char *source;
	void *builds[MAX_BUILDS]; /* cl_program, made on first use */
} Program;

typedef struct Kernel
{
	Program *program;
	const char *name;
	void (*host)(u32 first, u32 end, void *const *arguments);
	bool is_group;
	u32 lanes;
	u32 argument_count;
	u32 argument_sizes[MAX_KERNEL_ARGUMENTS]; /* 0 for a buffer */
	void *builds[MAX_BUILDS];                 /* cl_kernel, made on first use */
} Kernel;

#endif
