/* The `options jsonb` argument. */
#ifndef GPUXML_BASE_OPTIONS_H
#define GPUXML_BASE_OPTIONS_H

#include "nodes/pg_list.h"
#include "utils/jsonb.h"

/*
 * A function reads the options it knows, and then calls options_finish(), which refuses any key
 * that nobody asked for. So ask for every option, even one that will not be used.
 * A JSON null counts as absent, and a value of the wrong type is an error.
 */
typedef struct Options Options;

extern Options *options_begin(Jsonb *object); /* NULL is no options */
extern void options_finish(Options *options);

/* Refuses any key that is not declared for one of some OptionScopes, without reading a value. */
extern void options_check_names(Jsonb *object, int scopes);

extern JsonbValue *option_value(Options *options, const char *key); /* NULL if absent */
extern bool option_bool(Options *options, const char *key, bool fallback);
extern int64 option_int(Options *options, const char *key, int64 fallback, int64 min, int64 max);
extern char *option_string(Options *options, const char *key); /* NULL if absent */

/* An array of one or more names as String nodes, or NIL if absent. */
extern List *option_column_names(Options *options, const char *key);

/* The value's index in the NULL-terminated `choices`. */
extern int option_choice(Options *options, const char *key, const char *const *choices,
						 int fallback);

/* Raises "option "key" must be <expected>". */
extern void option_error(const char *key, const char *expected) __attribute__((noreturn));

/* A copy of an object (NULL is an empty one) in which `key` has a value, given as JSON text. */
extern Jsonb *options_with(Jsonb *object, const char *key, const char *json);

/* A copy knows the keys that have been asked for so far. */
extern Options *options_copy(const Options *options);
extern void options_set(Options *options, const char *key, const char *json);

/* A string as JSON text. */
extern char *json_string(const char *string);

/* The C string in `candidates` that `word` may be a slip for, or NULL. */
extern const char *closest_word(const char *word, const List *candidates);

/* For ereport(): hints "Perhaps you meant ..." if there is such a candidate. */
extern int errhint_closest(const char *word, const List *candidates);

#endif
