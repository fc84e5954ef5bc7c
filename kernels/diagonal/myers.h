/*
 * A step of Myers's bit-parallel method for Levenshtein distance. Neighbouring entries of the table
 * differ by at most one, so two words hold 64 of them: one has the places where the distance rises,
 * the other those where it falls. The includer defines Element as u64.
 */
#ifndef KERNELS_DIAGONAL_MYERS_H
#define KERNELS_DIAGONAL_MYERS_H

#include "kernels/diagonal/vector.h"

typedef struct Differences
{
	Vector rises;
	Vector falls;
} Differences;

/* The entries of the next step that equal the one diagonally before them. */
INLINE Vector
level_entries(Differences word, Vector matches, Differences edge)
{
	Vector reached = matches | edge.falls;

	return (((reached & word.rises) + word.rises) ^ word.rises) | reached | word.falls;
}

/* Takes one word a step on. `edge` is the step's effect before the word, and then after it. */
INLINE Differences
advance(Differences word, Vector level, Differences *edge)
{
	Vector rose = word.falls | ~(level | word.rises);
	Vector fell = word.rises & level;
	Vector rose_before = rose << 1 | edge->rises;
	Vector fell_before = fell << 1 | edge->falls;
	Differences next = {fell_before | ~(level | rose_before), rose_before & level};

	edge->rises = rose >> 63;
	edge->falls = fell >> 63;
	return next;
}

#endif
