/* File names with wildcards. */
#ifndef GPUXML_IO_PATTERN_H
#define GPUXML_IO_PATTERN_H

#include "nodes/pg_list.h"

/* The paths that a pattern matches, in byte order. A folder that cannot be read is an error. */
extern List *pattern_expand(const char *pattern);

/* The pattern that matches just one path. */
extern char *pattern_for_path(const char *path);

/* A path, made valid in the database encoding. */
extern const char *path_for_message(const char *path);

#endif
