/* Fixed-width types that mean the same to OpenCL C, the host build and the backend. */
#ifndef KERNELS_LIB_TYPES_H
#define KERNELS_LIB_TYPES_H

#ifdef __OPENCL_VERSION__
typedef uchar u8;
typedef ushort u16;
typedef uint u32;
typedef ulong u64;
typedef char i8;
typedef short i16;
typedef int i32;
typedef long i64;
#else
#include <stdbool.h>
#include <stdint.h>
typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int8_t i8;
typedef int16_t i16;
typedef int32_t i32;
typedef int64_t i64;
#endif

/* No index or offset; also what a sum saturates at. */
#define NONE 0xFFFFFFFFu

/* Readable bytes that follow every buffer, so that wide loads may run past the data. */
#define BUFFER_SLACK 256

#endif
