/* Numbers and amounts of money, from the spelling of a file to that of PostgreSQL. */
#ifndef GPUXML_ROW_NUMBER_TEXT_H
#define GPUXML_ROW_NUMBER_TEXT_H

#include "row/types.h"

/* U+2212 in UTF-8. */
#define MINUS_SIGN "\xE2\x88\x92"

/* How the options and a style say that numbers are spelled. */
extern NumberSyntax number_syntax_for(const ValueOptions *options, ColumnStyle style);

/* A copy of text with eight bytes after its end, which the functions that respell it need. */
extern char *spelling_copy(const char *text, uint32 length);

/* These return NULL if the text breaks the syntax. */
extern char *respell_number(char *text, const NumberSyntax *syntax, bool is_integer);
extern char *respell_money(char *text, const NumberSyntax *syntax);

/* Whether respell_number() has come up with a number. */
extern bool is_plain_number(const char *text, bool is_integer);

/* As in money's input function. */
extern char money_point(void);

/* Narrows an amount of money to its number, without the currency and the sign around that. */
extern void find_amount(const char **text, uint32 *length);

/* Puts the locale's point in place of a plain one. */
extern char *localize_amount(char *amount);

/*
 * to_number() drops the digits and the sign that a pattern has no place for. So a number that it
 * has read must be what the text shows, with one decimal mark or the other.
 */
extern bool is_shown_by(const char *number, const char *text);

#endif
