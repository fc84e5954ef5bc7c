/* Every difference between the supported PostgreSQL majors, 14 to 18. */
#ifndef GPUXML_COMPAT_H
#define GPUXML_COMPAT_H

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

#if PG_VERSION_NUM < 150000
#define MarkGUCPrefixReserved(prefix) EmitWarningsOnPlaceholders(prefix)
#endif

#endif
