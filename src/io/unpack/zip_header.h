/* The local header that stands before each member's data in a zip archive. */
#ifndef GPUXML_IO_UNPACK_ZIP_HEADER_H
#define GPUXML_IO_UNPACK_ZIP_HEADER_H

#include "io/unpack/extent.h"

#define ZIP_HEADER_MAGIC "PK\3\4"
#define ZIP_FLAGS_AT 6
#define ZIP_METHOD_AT 8
#define ZIP_CRC_AT 14
#define ZIP_NAME_SIZE_AT 26
#define ZIP_EXTRA_SIZE_AT 28
#define ZIP_HEADER_SIZE 30 /* without the name and the extra field */

/* An archive with no members is only the record that ends its directory. */
#define ZIP_END_MAGIC "PK\5\6"
#define ZIP_END_SIZE 22

#define ZIP_HAS_DESCRIPTOR 0x08
#define ZIP_DEFLATED 8

static inline size_t
zip_header_size(const uint8 *header)
{
	return ZIP_HEADER_SIZE + load_16(header + ZIP_NAME_SIZE_AT) +
		   load_16(header + ZIP_EXTRA_SIZE_AT);
}

#endif
