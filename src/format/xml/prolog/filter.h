/*
 * The prolog filter turns XML that has a DTD into XML that needs none, for the kernels to parse.
 *
 * It follows declared encodings, blanks each DOCTYPE, expands entities and writes out attribute
 * defaults. Every line stays where it was. What is malformed for reasons that have nothing to do
 * with a DTD passes unchanged.
 */
#ifndef GPUXML_FORMAT_XML_PROLOG_FILTER_H
#define GPUXML_FORMAT_XML_PROLOG_FILTER_H

#include "io/input.h"

/*
 * input_options_read() for XML. It also reads strict, dtd, skip_doctype, html_entities and
 * invalid_chars, and gives the input the prolog filter.
 */
extern void xml_input_options_read(InputOptions *into, Options *options, bool strict_by_default);

/* The option `strict`, as that function read it. */
extern bool xml_input_is_strict(const InputOptions *options);

#endif
