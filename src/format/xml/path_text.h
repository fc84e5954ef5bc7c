/* The tokens of a path, for the two parsers that read one. The text is UTF-8. */
#ifndef GPUXML_FORMAT_XML_PATH_TEXT_H
#define GPUXML_FORMAT_XML_PATH_TEXT_H

#define XPATH_MAX_LENGTH 8192
#define XPATH_MAX_NESTING 32

typedef struct PathText
{
	const char *at;
	int nesting;

	/* The first thing met that kernels cannot run, or NULL. From there on the text seems to end. */
	const char *refusal;
} PathText;

extern void xpath_refuse(const char *what) __attribute__((noreturn));
extern void xpath_too_complex(const char *what, int limit) __attribute__((noreturn));

extern PathText path_text_begin(const char *path);

/* Sets the refusal, unless there is one. */
extern void path_give_up(PathText *text, const char *what);

/* Raises an error, unless the text has been given up. */
extern void path_syntax_error(const PathText *text, const char *expected);

/* These step over blanks first. Those that take something return whether it stood there. */
extern bool path_peek(PathText *text, const char *token);
extern bool path_take(PathText *text, const char *token);
extern bool path_take_word(PathText *text, const char *word);
extern void path_expect(PathText *text, const char *token);
extern bool path_at_end(PathText *text);
extern bool path_at_number(PathText *text);
extern bool path_at_literal(PathText *text);
extern bool path_at_step(PathText *text);

/* Whether a name stands here, and this token after it. */
extern bool path_name_before(PathText *text, const char *token);

/* Whether a function's name stands here, and not that of a node test such as text(). */
extern bool path_at_call(PathText *text);

/* A name without a colon. */
extern char *path_take_name(PathText *text, const char *expected);

/* `name`, `p:name`, `p:*` or `*`. What is left out or a star is NULL. */
extern void path_take_name_test(PathText *text, char **prefix, char **local);

/* A string without its quotes, and a number as XPath prints it, with no zeros to spare. */
extern char *path_take_literal(PathText *text);
extern char *path_take_number(PathText *text);

/* Counts one more level of brackets or parentheses. The caller takes it back. */
extern void path_nest(PathText *text);

#endif
