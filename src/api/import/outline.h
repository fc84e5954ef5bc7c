/*
 * What elements look like: a survey's tree, in which paths that share a table have been merged.
 * Strings are UTF-8.
 */
#ifndef GPUXML_API_IMPORT_OUTLINE_H
#define GPUXML_API_IMPORT_OUTLINE_H

#include "format/xml/survey.h"

/* Past this, repeated values are rows of a table. */
#define MAX_ARRAY_LENGTH 10000

typedef struct Outline Outline;

struct Outline
{
	const SurveyPath *path; /* the first of those merged, for its name and kind */
	Outline *parent;
	List *children; /* attributes and elements, as first met */
	List *fields;
	int depth;

	int64 count;
	int64 most;
	int64 largest;
	int64 weight; /* the elements and attributes at or below it */
	uint32 seen;
	Values values;
	bool is_folded;  /* what is in it was not surveyed */
	bool is_cut_off; /* its child elements lie below the survey's depth limit */
	bool lacks_fields;

	bool is_main;    /* it stands for the rows of the main table */
	bool holds_main; /* they are below it */
	List *kin;       /* the SurveyPaths of the siblings that it stands for, if there are several */
	bool is_recursive; /* it also stands for all the elements of its name below it */
	Outline *same_as;  /* this is such an element, and has nothing of its own */
};

/* The outline of the document, or of any other path. It has no parent. */
extern Outline *outline_create(const XmlSurvey *survey, const SurveyPath *path);

/* An outline of all that some outlines stand for. It takes no place among its parent's children. */
extern Outline *outline_merge(const List *outlines);

/* The child with the name and kind of a path, or NULL. */
extern Outline *outline_child(const Outline *outline, const SurveyPath *path);

/* Whether it lies within itself: some element below it has its name, and one of its children. */
extern bool outline_recurs(const Outline *outline);

/* Merges all the elements of its name below it into it. Returns false if that cannot be done. */
extern bool outline_make_recursive(Outline *outline, const XmlSurvey *survey);

/* Whether its elements are like <field name="x">, and each name can be a column. */
extern bool outline_has_fields(const Outline *outline);

/* Whether it is the attribute that has such a name. */
extern bool outline_names_field(const Outline *outline);

/* The number of names among its child elements. */
extern int outline_count_elements(const Outline *outline);

/* Whether it has attributes that are values. */
extern bool outline_has_attributes(const Outline *outline);

/* Whether it has child elements, or attributes that are values. */
extern bool outline_has_parts(const Outline *outline);

/* The type for its mixed content: xml, or text if that loses only the names of the tags. */
extern Oid outline_mixed_type(const Outline *outline);

/* xsi:nil says that a value is NULL, and is none itself. */
extern bool outline_is_nil(const Outline *outline);

static inline bool
outline_is_attribute(const Outline *outline)
{
	return outline->path->kind == PATH_ATTRIBUTE;
}

static inline bool
outline_has_elements(const Outline *outline)
{
	return (outline->seen & SEEN_ELEMENTS) != 0;
}

static inline bool
outline_is_mixed(const Outline *outline)
{
	return (outline->seen & SEEN_MIXED) != 0;
}

#endif
