/* Single lines, split in the backend with the kernels' lexer: headers, bad rows and samples. */
#ifndef GPUXML_FORMAT_DELIMITED_LINE_H
#define GPUXML_FORMAT_DELIMITED_LINE_H

#include "lib/stringinfo.h"

#include "format/delimited/style.h"
#include "format/delimited/words.h"

typedef enum LineStatus
{
	LINE_WHOLE,
	LINE_CUT,      /* it goes on past the window */
	LINE_UNCLOSED, /* the document ends inside quotes */
	LINE_TOO_LONG,
	LINE_ABSENT /* the document ends where it would begin */
} LineStatus;

typedef struct LineField
{
	uint32 begin; /* window offsets, as in Line */
	uint32 end;
	bool is_irregular;
} LineField;

typedef struct Line
{
	const Style *style;
	Dialect dialect; /* with what its segment's flags add */
	LineStatus status;
	const char *text; /* of the window */
	uint32 begin;
	uint32 end;   /* before the line end */
	uint32 limit; /* after it */
	bool is_comment;
	bool is_empty;
	uint32 open_quote;  /* where the field begins whose quote is not closed, or NONE */
	uint32 field_count; /* the first MAX_FIELDS are in `fields` */
	uint32 used_count;  /* up to the last one that is not spare */
	uint32 filled_count;
	LineField *fields;

	uint32 field_room;
	StringInfoData value;
} Line;

/* A line can be split into again and again. Its memory is in the current context. */
extern void line_init(Line *line, const Style *style);

/* Splits the first line of a segment, whose size may be zero. */
extern LineStatus line_split(Line *line, const char *text, Segment segment);

/*
 * Splits the next line that is neither a comment nor empty, and moves the segment past it. Returns
 * false at one that is not whole.
 */
extern bool line_next(Line *line, const char *text, Segment *rest);

/* Like line_split(), as if there were no quotes or escapes. */
extern LineStatus line_split_raw(Line *line, const char *text, Segment segment);

/* Leaves a field's text, without quotes or escapes, in line->value. */
extern FieldFault line_decode(Line *line, uint32 field);

/* Whether a space follows every delimiter, as people type lists. */
extern bool line_is_padded(const Line *line);

extern bool line_field_is_null(const Line *line, uint32 field);
extern bool line_field_is_quoted(const Line *line, uint32 field);

/* Decodes a field and tells its kind. One that is NULL or absent is TEXT_MISSING. */
extern TextKind line_field_kind(Line *line, uint32 field);

/* As the kernels count them: LF, and CR that no LF follows. */
extern int64 count_line_breaks(const char *text, uint32 at, uint32 end);

/* Moves the start of a segment to an offset. */
static inline void
segment_advance(Segment *segment, uint32 to)
{
	segment->size -= to - segment->begin;
	segment->begin = to;
}

#endif
