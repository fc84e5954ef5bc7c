/* How names are compared with column names, here and in the backend. */
#ifndef KERNELS_XML_NAME_TYPES_H
#define KERNELS_XML_NAME_TYPES_H

#define NAME_IGNORES(c) ((c) == '_' || (c) == '-' || (c) == '.')
#define NAME_FOLD(c) ((c) >= 'A' && (c) <= 'Z' ? (c) + ('a' - 'A') : (c))

/* A cheap filter, from the first and last bytes of a local name that are not ignored. */
#define NAME_KEY(first, last) ((((first) | 0x20) * 37 + ((last) | 0x20)) & 0xFF)
#define NAME_KEYS 256

/* One step of the FNV-1a hash. */
#define HASH_BYTE(hash, byte) (((hash) ^ (byte)) * 0x01000193u)

#endif
