/* How gpu_align() scores: its table for the kernels, and which of their builds can serve. */
#include "postgres.h"

#include "diagonal/align_scoring.h"
#include "diagonal/blosum62.h"

/* Bytes are tried only if they leave room for a score of at least this. */
#define MIN_BYTE_SCORE 128

/* A profile takes a byte for each letter of the query and each of the alphabet. */
#define MAX_PROFILED_LETTERS 65536

/* With this many bytes of targets, a call that begins on the host may move to a GPU. */
#define MOVABLE_BYTES (1024 * 1024)

extern const Diagonal diagonal_align;
extern const Diagonal diagonal_align_bytes;
extern const Diagonal diagonal_align_gang;
extern const Diagonal diagonal_align_halves;
extern const Diagonal diagonal_trace;
extern const Diagonal diagonal_trace_gang;

static size_t
table_size(const AlignParameters *parameters)
{
	return sizeof(AlignMatrix) + parameters->query_length * sizeof(u16);
}

AlignMethods
align_methods(AlignParameters *parameters, const Alphabet *alphabet)
{
	int32 worst_pair = parameters->has_matrix ? BLOSUM62_WORST : parameters->mismatch;

	parameters->query_length = alphabet->query_length;
	parameters->is_wide = alphabet->is_wide;
	parameters->best_pair = parameters->has_matrix ? BLOSUM62_BEST : parameters->match;
	parameters->headroom = Max(parameters->gap_open + parameters->gap_extend, -worst_pair);
	parameters->profile = TYPEALIGN(sizeof(ProfileChunk), table_size(parameters));
	parameters->profile_rows = alphabet->size;

	/* These gangs have 16-bit scores, so they get only targets whose score cannot be larger. */
	uint32 safe = PG_INT16_MAX / parameters->best_pair;
	uint32 size = parameters->query_length <= safe ? MAX_LETTERS : safe;
	AlignMethods methods = {.scoring = {.single = &diagonal_align,
										.ganged = &diagonal_align_gang,
										.max_ganged_size = size},
							.tracing = {.single = &diagonal_trace,
										.ganged = &diagonal_trace_gang,
										.max_ganged_size = size}};

	methods.narrow = methods.scoring;

	/* The last byte is NO_LETTER. */
	if (alphabet->size <= PG_UINT8_MAX &&
		parameters->headroom + MIN_BYTE_SCORE + parameters->best_pair <= PG_UINT8_MAX)
		methods.narrow.narrow_gang = &diagonal_align_bytes;
	if (!alphabet->is_wide && worst_pair >= PG_INT8_MIN &&
		parameters->query_length <= MAX_PROFILED_LETTERS)
		methods.narrow.narrow_item = &diagonal_align_halves;
	return methods;
}

static void
fill_blosum62(AlignMatrix *matrix)
{
	memset(matrix->residues, BLOSUM62_UNKNOWN, sizeof(matrix->residues));
	for (int i = 0; i < RESIDUES; i++)
	{
		matrix->residues[(uint8) BLOSUM62_RESIDUES[i]] = i;
		matrix->residues[pg_ascii_tolower(BLOSUM62_RESIDUES[i])] = i;
		for (int j = 0; j < MATRIX_PITCH; j++)
			matrix->scores[i][j] = j < RESIDUES ? blosum62[i][j] : BLOSUM62_WORST;
	}
}

static void
fill_profile(const AlignParameters *parameters, const AlignMatrix *matrix, int8 *profile)
{
	const u16 *query = (const u16 *) (matrix + 1);
	uint32 rows = parameters->profile_rows;

	for (uint32 i = 0; i < TYPEALIGN(PROFILE_STRIP, parameters->query_length); i++)
	{
		int8 *score = profile + (i - i % PROFILE_CHUNK) * rows + i % PROFILE_CHUNK;

		for (uint32 letter = 0; letter < rows; letter++, score += PROFILE_CHUNK)
			if (i >= parameters->query_length)
				*score = 0;
			else if (parameters->has_matrix)
				*score = (int8) matrix->scores[query[i]][matrix->residues[letter]];
			else
				*score = (int8) (letter == query[i] ? parameters->match : parameters->mismatch);
	}
}

void
align_set_table(Solver *solver, const AlignParameters *parameters, const Alphabet *alphabet,
				size_t target_bytes, Method *narrow)
{
	if (!solver->run->prefers_halves &&
		(solver->run->type != DEVICE_HOST || target_bytes < MOVABLE_BYTES))
		narrow->narrow_item = NULL;

	size_t size = narrow->narrow_item == NULL
					  ? table_size(parameters)
					  : parameters->profile + TYPEALIGN(PROFILE_STRIP, parameters->query_length) *
												  parameters->profile_rows;

	buffer_reserve(solver->table, size);

	AlignMatrix *matrix = buffer_host(solver->table);
	u16 *query = (u16 *) (matrix + 1);

	if (parameters->has_matrix)
		fill_blosum62(matrix);
	for (uint32 i = 0; i < alphabet->query_length; i++)
		query[i] =
			parameters->has_matrix ? matrix->residues[alphabet->query[i]] : alphabet->query[i];
	if (narrow->narrow_item != NULL)
		fill_profile(parameters, matrix, (int8 *) matrix + parameters->profile);
	buffer_upload(solver->table, 0, size);
}
