/* The options of TSV and CSV. */
#ifndef GPUXML_FORMAT_DELIMITED_STYLE_H
#define GPUXML_FORMAT_DELIMITED_STYLE_H

#include "format/format.h"
#include "kernels/delimited/split_types.h"

/* A header or the option `fields` may list this many. */
#define MAX_FIELDS 100000

typedef enum HeaderMode
{
	HEADER_AUTO,
	HEADER_TRUE,
	HEADER_IGNORE,
	HEADER_FALSE
} HeaderMode;

typedef struct Style
{
	bool csv;
	Dialect dialect;
	char *texts; /* see Dialect; followed by BUFFER_SLACK */
	char delimiter;
	bool is_delimiter_given;
	bool is_quote_given;
	bool is_escape_given;
	bool is_format_given;
	bool is_null_given;
	bool is_trim_given;
	bool sets_nulls; /* on_error would make a row even of words where numbers belong */
	HeaderMode header;
	int64 skip;
	bool has_fields;
	List *fields; /* names in the database encoding, and NULLs */
	ValueOptions values;
} Style;

/* Reads the options about the text. Dialect.columns is left at zero. `shape` may be NULL. */
extern void style_read(Style *into, const Shape *shape, bool csv, Options *options);

extern bool style_has_in_nulls(const Style *style, char c);

/* Why a character cannot be the delimiter, to follow "must be", or NULL if it can. */
extern const char *style_refuses_delimiter(const Style *style, char delimiter);

#endif
