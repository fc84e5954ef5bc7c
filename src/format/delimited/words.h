/* Tells words from numbers and dates by their look, which is enough to tell a header from a row. */
#ifndef GPUXML_FORMAT_DELIMITED_WORDS_H
#define GPUXML_FORMAT_DELIMITED_WORDS_H

typedef enum TextKind
{
	TEXT_MISSING, /* blank, or a word such as NA */
	TEXT_LITERAL, /* TRUE, FALSE, NaN and the like, which programs write without quotes */
	TEXT_NUMBER,
	TEXT_DATE, /* or a time */
	TEXT_WORDS
} TextKind;

/* The text is UTF-8. */
extern TextKind text_kind(const char *text, uint32 size);

#endif
