/* The narrowest type that holds a column's values and loses nothing of them. */
#ifndef GPUXML_API_SUGGEST_GUESS_H
#define GPUXML_API_SUGGEST_GUESS_H

/* How numbers are spelled, in UTF-8. */
typedef struct NumberStyle
{
	const char *decimal;
	const char *thousands; /* or NULL */
} NumberStyle;

/* Kinds that mix are neighbours, with the wider one later. */
typedef enum Guess
{
	GUESS_NOTHING, /* no value yet, or only blank ones */
	GUESS_INTEGER,
	GUESS_BIGINT,
	GUESS_NUMERIC,
	GUESS_FLOAT,
	GUESS_DATE,
	GUESS_TIMESTAMP,
	GUESS_TIME,
	GUESS_INTERVAL,
	GUESS_TIMESTAMPTZ,
	GUESS_BOOLEAN,
	GUESS_UUID,
	GUESS_TEXT
} Guess;

extern const NumberStyle plain_numbers;

/* The guess once one more value has been seen. */
extern Guess guess_add(Guess guess, const char *value, const NumberStyle *style);

static inline bool
guess_is_number(Guess guess)
{
	return guess >= GUESS_INTEGER && guess <= GUESS_FLOAT;
}

/* Integers get room to grow unless the sample was the whole source. */
extern const char *guess_type(Guess guess, bool saw_everything);

#endif
