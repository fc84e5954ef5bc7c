/* The steps of a path that select just the elements or attributes of one name. All UTF-8. */
#ifndef GPUXML_API_IMPORT_STEPS_H
#define GPUXML_API_IMPORT_STEPS_H

#include "format/xml/survey.h"

typedef struct Steps Steps;

/* `namespaces` is the caller's option, or NULL. */
extern Steps *steps_create(const XmlSurvey *survey, const JsonbValue *namespaces);

/* Such as `name`, `p:name` or `@name`. */
extern const char *steps_find(Steps *steps, const SurveyPath *path);

/* The URI that the caller's option gives a prefix, or NULL. */
extern const char *steps_given_uri(const Steps *steps, const char *prefix);

/* The option `namespaces` for the steps found so far, as JSON in the database encoding, or NULL. */
extern char *steps_namespaces(const Steps *steps);

#endif
