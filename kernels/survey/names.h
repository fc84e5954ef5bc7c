/* Hashes of names, which are equal for names of one namespace whatever their prefixes. */
#ifndef KERNELS_SURVEY_NAMES_H
#define KERNELS_SURVEY_NAMES_H

#include "kernels/xml/tree.h"

#define KNOWN_PREFIXES 8

INLINE u64
hash_mix(u64 hash, u64 word)
{
	u64 factor = hash ^ word;

	return factor * 0x9E3779B97F4A7C15UL ^ MUL_HIGH64(factor, 0x9E3779B97F4A7C15UL);
}

/* XML has no zero bytes, so the last word needs no length beside it. */
INLINE u64
hash_text(u64 hash, GLOBAL const u8 *text, u32 at, u32 end)
{
	for (; at + 8 < end; at += 8)
		hash = hash_mix(hash, load64(text + at));
	return hash_mix(hash, load64(text + at) & low_bits(8 * (end - at)));
}

/* The namespaces that a work-item has looked up since it last passed a declaration. */
typedef struct Scope
{
	u64 prefixes[KNOWN_PREFIXES];
	u64 spaces[KNOWN_PREFIXES];
	u64 seed; /* it also stands for no namespace */
	u64 by_default;
	u32 element; /* the innermost one with declarations, or NONE */
} Scope;

/* The attribute that gives a prefix a URI, or NONE. Paths always match `xml` as it is spelled. */
INLINE u32
binding_of(const Tree *t, u32 element, u32 prefix, u32 length)
{
	if (length == 3 && looking_at(t->text, prefix, "xml"))
		return NONE;

	u32 declaration = declaration_of(t, element, prefix, length);

	if (declaration == NONE ||
		attribute_of(t, declaration)->content == attribute_of(t, declaration)->close)
		return NONE;
	return declaration;
}

/* A prefix without a URI is a namespace of its own. */
OUTLINE u64
hash_namespace(const Tree *t, u64 seed, u32 element, u32 prefix, u32 length)
{
	u32 declaration = binding_of(t, element, prefix, length);
	u64 hash = ~seed;

	if (declaration == NONE)
		return length == 0 ? seed : hash_text(seed, t->text, prefix, prefix + length + 1);

	Cursor uri = value_of(t, declaration);

	for (u32 byte; (byte = next_byte(&uri)) != TEXT_END;)
		hash = hash_mix(hash, byte);
	return hash;
}

/* Moves to the innermost element with declarations, from `element` outwards. */
OUTLINE void
scope_enter(const Tree *t, Scope *scope, u32 element)
{
	while (element != NONE && !(t->nodes[element].flags & NODE_DECLARES))
		element = IS_STOPPED(t->stop) ? NONE : t->nodes[element].parent;
	scope->element = element;
	scope->by_default = hash_namespace(t, scope->seed, element, 0, 0);
	for (u32 i = 0; i < KNOWN_PREFIXES; i++)
		scope->prefixes[i] = 0;
}

OUTLINE u64
hash_prefixed(const Tree *t, Scope *scope, u32 item)
{
	Name name = name_of(t, item);
	u64 prefix = hash_text(scope->seed, t->text, name.begin, name.local_begin) | 1;
	u32 i = (u32) (prefix >> 32) % KNOWN_PREFIXES;

	if (scope->prefixes[i] != prefix)
	{
		scope->prefixes[i] = prefix;
		scope->spaces[i] =
			hash_namespace(t, scope->seed, scope->element, name.begin, prefix_length(name));
	}
	return hash_text(scope->spaces[i], t->text, name.local_begin, name.end);
}

#endif
