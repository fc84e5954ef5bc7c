/*
 * The options about values, and the rules that give each column its style.
 *
 * A style that no option gives is settled by the clues in the text (kernels/tuple/clues.h). Readers
 * gather those from each document's first megabyte (read/settle.h).
 */
#ifndef GPUXML_ROW_STYLE_H
#define GPUXML_ROW_STYLE_H

#include "kernels/tuple/style_types.h"
#include "row/shape.h"

/* An option's setting for the columns of one name. */
typedef struct ColumnOption
{
	const char *column;
	const char *text; /* in the database encoding */
	ColumnStyle style;
} ColumnOption;

/* How cell text is to be read, beyond what the column's type says. Texts are UTF-8. */
typedef struct ValueOptions
{
	/* As in COPY: nothing is settled, and blank text goes to the input function. */
	bool is_exact;
	bool has_made_arrays; /* the parser spells the arrays, so options apply to their elements */

	ColumnStyle number_style;
	ColumnStyle date_order;
	char *decimal;       /* NULL means "." */
	char *thousands;     /* or NULL */
	List *number_styles; /* of ColumnOption, as are the next two */
	List *date_orders;
	List *patterns;

	bool trims;
	List *nulls;   /* texts that stand for NULL */
	List *missing; /* the same, but not in string columns */
} ValueOptions;

/* Reads decimal, thousands, date_order, formats and missing. With no shapes, any column may be
 * named. */
extern void value_options_read(ValueOptions *into, const Shape *shapes, int count, bool is_exact,
							   Options *options);

/* Then reads null and trim, for a format whose parser leaves them to the reader. */
extern void cell_options_read(ValueOptions *into, Options *options);

/* The style that an option gives a column, or STYLE_OPEN. */
extern ColumnStyle given_style(const ValueOptions *options, const Column *column, bool is_date);

/* The column's pattern in the option `formats`, or NULL. */
extern const char *given_pattern(const ValueOptions *options, const Column *column);

/* The order in DateStyle, and whether that was chosen for the session, role or database. */
extern ColumnStyle usual_date_order(void);
extern bool date_style_is_chosen(void);

/*
 * The order that the clues of all of a document's date columns settle. It is STYLE_OPEN if they
 * leave several, or none.
 */
extern ColumnStyle settle_date_order(uint32 clues);

/*
 * The same for a number column, which goes by its own clues, or else by those of all such columns.
 */
extern ColumnStyle settle_number_style(uint32 own_clues, uint32 all_clues);

/* The clues that put a column in doubt if its style stays open. */
static inline uint32
doubt_clues(bool has_semicolons)
{
	return CLUE_DATE_DOUBT | CLUE_NUMBER_DOUBT | (has_semicolons ? CLUE_POINT_DOUBT : 0);
}

#endif
