/*
 * The prolog filter: follows the documents of one stream, each with its own encoding and DTD.
 *
 *   from ──► decoder ──► rewriter ──► out ──► the filter's stream
 *
 * The decoder is the filter's own because any declaration may change it. It pauses after each "?>",
 * and the filter asks for no more than it needs, so nothing past a declaration is decoded early.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "format/xml/prolog/declaration.h"
#include "format/xml/prolog/rewrite.h"
#include "io/decode.h"

#define MAX_DOCTYPE_MB 8
#define MAX_DOCTYPE_SIZE ((size_t) MAX_DOCTYPE_MB * 1024 * 1024)

/* The rewriter takes this much at a time, so that its output is still in the cache when read. */
#define PIECE_SIZE ((size_t) 32 * 1024)

/* After asking for one more byte this many times over, the filter asks for twice what it has. */
#define PATIENCE 16

/* The bytes of output that are kept for the sake of what follows: enough for a byte order mark. */
#define HISTORY 3

typedef struct PrologOptions
{
	FilterKind kind;
	bool strict;
	char *dtd;
	bool skip_doctype;
	bool html_entities;
	bool replace_invalid_chars;
} PrologOptions;

struct Filter
{
	Stream stream;
	const PrologOptions *options;
	FilterStart start;
	Stream *raw;
	Stream *from; /* `raw`, or the decoder's */
	Decoder decoder;
	size_t wanted; /* pending bytes, for the next piece */
	int stalls;    /* pieces in a row of which nothing was used */

	Expander expander;
	Rewriter rewriter;
	StringInfoData out;
	int taken; /* bytes of `out` that have been read */
	StringInfoData shifts;
	bool done; /* nothing follows `out` */
	bool stepped_aside;

	/* About the prolog at hand. */
	bool standalone;
	bool has_doctype;

	/* The latest DTD, which the next document is likely to have too. */
	MemoryContext dtd_context;
	DtdSource dtd_source;
	Dtd dtd;
	bool dtd_is_sound;
	Dtd no_dtd;
};

static Filter *
filter_create(const FilterKind *kind, MemoryContext context)
{
	const PrologOptions *options = (const PrologOptions *) kind;
	MemoryContext caller = MemoryContextSwitchTo(context);
	Filter *self = palloc0(sizeof(Filter));

	self->options = options;
	self->stream.context = self->decoder.stream.context = context;
	self->decoder.pauses = true;
	self->dtd_context = AllocSetContextCreate(context, "gpuxml DTD", ALLOCSET_DEFAULT_SIZES);
	self->dtd_source.html_entities = options->html_entities;
	if (options->dtd != NULL)
	{
		const char *text = pg_server_to_any(options->dtd, (int) strlen(options->dtd), PG_UTF8);

		if (strncmp(text, UTF8_MARK, strlen(UTF8_MARK)) == 0)
			text += strlen(UTF8_MARK);
		self->dtd_source.external =
			without_declaration(text_with_plain_line_ends((Text){text, strlen(text)}));
	}
	initStringInfo(&self->out);
	initStringInfo(&self->shifts);
	MemoryContextSwitchTo(caller);
	return self;
}

static Stop
fail(Filter *self, int sqlstate, const char *message, const char *hint)
{
	self->expander.fault = problem_create(sqlstate, message);
	self->expander.fault->hint = hint;
	return STOP_AT_FAULT;
}

static Stop
fail_for_no_root(Filter *self)
{
	return fail(self, ERRCODE_INVALID_XML_DOCUMENT, "no root element follows the DOCTYPE", NULL);
}

static void
begin_prolog(Filter *self)
{
	self->rewriter.in_prolog = true;
	self->rewriter.depth = 0;
	self->expander.dtd = &self->no_dtd;
	self->standalone = self->has_doctype = false;
}

/* The encoding that a byte order mark has settled for the document at hand, if any has. */
static int
marked_encoding(const Filter *self)
{
	const Rewriter *rewriter = &self->rewriter;

	if (encoding_is_wide(self->start.marked) || rewriter->copied_offset == self->start.saved)
		return self->start.marked;
	return memcmp(self->out.data + self->out.len - HISTORY, UTF8_MARK, HISTORY) == 0
			   ? PG_UTF8
			   : ENCODING_UNKNOWN;
}

/*
 * Editors save a file in another encoding without updating its declaration, so only a strict reader
 * minds one that the bytes contradict. Returns what to decode from, or ENCODING_UNKNOWN at a fault.
 */
static int
encoding_to_follow(Filter *self, Text name)
{
	if (self->start.encoding_fixed || name.size == 0)
		return PG_UTF8;

	int marked = marked_encoding(self);
	int declared = encoding_by_name(name.bytes, name.size);
	bool contradicted = marked == PG_UTF8
							? declared != PG_UTF8
							: encoding_ascii_size(marked) != encoding_ascii_size(declared);

	if (contradicted && self->options->strict)
		fail(self, ERRCODE_INVALID_XML_DOCUMENT,
			 psprintf("the document is not in the encoding \"%s\" that it declares",
					  text_for_message(name)),
			 "Name the right one in the option \"encoding\".");
	else if (marked == ENCODING_UNKNOWN && declared == ENCODING_UNKNOWN)
		fail(self, ERRCODE_FEATURE_NOT_SUPPORTED,
			 psprintf("encoding \"%s\" is not supported", text_for_message(name)),
			 "If another encoding fits, name it in the option \"encoding\".");
	else
		return marked == ENCODING_UNKNOWN && !contradicted ? declared : PG_UTF8;
	return ENCODING_UNKNOWN;
}

/* Everything up to the rewriter's place has been copied. */
static Stop
switch_encoding(Filter *self, int encoding)
{
	bool decoding = self->from != self->raw;

	if (encoding == (decoding ? self->decoder.encoding : PG_UTF8))
		return STOP_NONE;
	if (decoding && self->rewriter.at < self->from->end)
		return fail(self, ERRCODE_FEATURE_NOT_SUPPORTED, "the encoding cannot change here",
					"Read the documents from separate files or values.");
	self->from->next = self->rewriter.at;
	self->from =
		encoding == PG_UTF8 ? self->raw : decoder_begin(&self->decoder, self->raw, encoding);
	self->rewriter.at = self->from->next;
	return STOP_NONE;
}

static Stop
at_declaration(Filter *self)
{
	Rewriter *rewriter = &self->rewriter;
	Declaration declaration;
	const char *after = declaration_read(rewriter->at, rewriter->end, &declaration);

	if (rewriter->in_prolog && self->has_doctype)
		return fail_for_no_root(self);
	if (rewriter->end - after < (ptrdiff_t) strlen("?>") && !rewriter->last)
		return (size_t) (after - rewriter->at) < MAX_DOCTYPE_SIZE
				   ? STOP_FOR_TEXT
				   : fail(self, ERRCODE_PROGRAM_LIMIT_EXCEEDED, "XML declaration is too long",
						  NULL);

	int encoding = encoding_to_follow(self, declaration.encoding);

	if (encoding == ENCODING_UNKNOWN)
		return STOP_AT_FAULT;
	begin_prolog(self);
	self->standalone = declaration.standalone;
	if (!declaration_is_plain(&declaration))
	{
		rewrite_pass(rewriter, declaration.encoding.bytes);
		rewrite_replace(rewriter, rewriter->at + declaration.encoding.size, TEXT_OF("UTF-8"));
	}
	if (!STARTS_WITH(after, rewriter->end, "?>"))
	{
		/* The kernels will refuse it. */
		rewrite_pass(rewriter, after);
		return STOP_NONE;
	}
	rewrite_pass(rewriter, after + strlen("?>"));
	return switch_encoding(self, encoding);
}

/* Puts a DOCTYPE in force, or sets the fault and returns its offset. */
static size_t
load_dtd(Filter *self, Text doctype)
{
	DtdSource *source = &self->dtd_source;
	size_t offset = 0;

	self->expander.dtd = &self->dtd;
	if (self->dtd_is_sound && text_equals(doctype, source->doctype) &&
		source->standalone == self->standalone)
		return 0;

	MemoryContextReset(self->dtd_context);

	MemoryContext caller = MemoryContextSwitchTo(self->dtd_context);

	self->dtd_is_sound = false;
	source->doctype =
		(Text){memcpy(palloc(doctype.size), doctype.bytes, doctype.size), doctype.size};
	source->standalone = self->standalone;
	self->expander.fault = dtd_parse(source, &self->dtd, &offset);
	if (self->expander.fault == NULL)
		expand_defaults(&self->expander);
	self->dtd_is_sound = self->expander.fault == NULL;
	MemoryContextSwitchTo(caller);
	return offset;
}

/* Writes spaces for all but the line ends, which leaves every offset as it was. */
static void
blank_out(Rewriter *rewriter, const char *until)
{
	size_t size = until - rewriter->at;
	char *blanks = palloc(size);

	for (size_t i = 0; i < size; i++)
		blanks[i] = xml_is_blank(rewriter->at[i]) ? rewriter->at[i] : ' ';

	/* It is no expansion, and there may be a fault just after it. */
	Problem *fault = rewriter->expander->fault;

	rewriter->expander->fault = NULL;
	rewrite_replace(rewriter, until, (Text){blanks, size});
	if (fault != NULL)
		rewriter->expander->fault = fault;
	pfree(blanks);
}

static Stop
at_doctype(Filter *self)
{
	Rewriter *rewriter = &self->rewriter;
	const PrologOptions *options = self->options;

	/* One that is out of place is left for the kernels to refuse. */
	if (rewriter->in_prolog ? self->has_doctype : options->strict)
	{
		rewrite_pass(rewriter, rewriter->at + strlen("<!"));
		return STOP_NONE;
	}

	/* It begins a new document, unless it is inside an element: the kernels can tell by this. */
	if (!rewriter->in_prolog)
	{
		rewrite_replace(rewriter, rewriter->at, TEXT_OF("<?xml version=\"1.0\"?>"));
		begin_prolog(self);
	}

	size_t size = Min((size_t) (rewriter->end - rewriter->at), MAX_DOCTYPE_SIZE);
	const char *after = doctype_end(rewriter->at, rewriter->at + size, options->skip_doctype);

	if (after == NULL && size < MAX_DOCTYPE_SIZE && !rewriter->last)
		return STOP_FOR_TEXT;
	if (after == NULL && size < MAX_DOCTYPE_SIZE && self->from->fault != NULL)
	{
		blank_out(rewriter, rewriter->end);
		return STOP_FOR_TEXT;
	}

	/* If it seems to have no end, libxml2 can say where it goes wrong. */
	size_t offset = load_dtd(self, after != NULL ? text_between(rewriter->at, after)
												 : (Text){rewriter->at, size});
	const Problem *fault = self->expander.fault;

	if (after == NULL && (fault == NULL || (size == MAX_DOCTYPE_SIZE && offset > size / 2)))
		return fail(self, ERRCODE_PROGRAM_LIMIT_EXCEEDED,
					psprintf("the DOCTYPE does not end within the limit of %d MB", MAX_DOCTYPE_MB),
					NULL);
	if (fault != NULL && !fault->of_system && options->skip_doctype && after != NULL)
	{
		self->expander.fault = NULL;
		self->expander.dtd = &self->no_dtd;
	}
	self->has_doctype = true;
	blank_out(rewriter, self->expander.fault != NULL ? rewriter->at + offset : after);
	return STOP_NONE;
}

static Stop
at_root(Filter *self)
{
	const PrologOptions *options = self->options;

	self->rewriter.in_prolog = false;
	if (self->expander.dtd == &self->no_dtd && options->dtd != NULL)
		load_dtd(self, TEXT_OF("<!DOCTYPE _>"));

	const Dtd *dtd = self->expander.dtd;

	self->done = self->stepped_aside = !self->start.to_end && self->from == self->raw &&
									   self->expander.fault == NULL && dtd->entities == NULL &&
									   !dtd->needs_tags && !options->html_entities &&
									   !options->replace_invalid_chars;
	return STOP_NONE;
}

static void
at_end(Filter *self)
{
	self->done = true;
	self->expander.fault = self->from->fault;
	if (self->from->fault == NULL && self->rewriter.in_prolog && self->has_doctype)
		fail_for_no_root(self);
}

/* Rewrites one piece, or up to a part of the prolog and then that part. */
static void
advance(Filter *self)
{
	Rewriter *rewriter = &self->rewriter;
	size_t pending = stream_peek(self->from, self->wanted);
	size_t size = Min(pending, Max(self->wanted + PIECE_SIZE, 2 * self->wanted));
	int64 before = rewriter->copied_offset;

	rewriter->at = rewriter->copied = self->from->next;
	rewriter->end = rewriter->at + size;
	rewriter->last = self->from->finished && size == pending;

	Stop stop = rewrite_run(rewriter);

	if (stop == STOP_AT_DECLARATION)
		stop = at_declaration(self);
	else if (stop == STOP_AT_DOCTYPE)
		stop = at_doctype(self);
	else if (stop == STOP_AT_ROOT)
		stop = at_root(self);
	self->from->next = rewriter->at;

	self->wanted = 1;
	self->stalls = rewriter->copied_offset == before ? self->stalls + 1 : 0;
	if (self->expander.fault != NULL)
		self->done = true;
	else if (stop == STOP_FOR_TEXT && rewriter->last)
		at_end(self);
	else if (stop == STOP_FOR_TEXT)
		self->wanted += (rewriter->end - rewriter->at) * (self->stalls > PATIENCE ? 2 : 1);
}

/* Empties `out`, all of which has been read, but for its last bytes. */
static void
recycle_output(Filter *self)
{
	memmove(self->out.data, self->out.data + self->out.len - HISTORY, HISTORY);
	self->rewriter.out_offset += self->out.len - HISTORY;
	self->out.len = self->taken = HISTORY;
}

static size_t
produce(Stream *stream, char *into, size_t room)
{
	Filter *self = (Filter *) stream;

	if (self->taken == self->out.len && !self->done)
	{
		MemoryContext caller = MemoryContextSwitchTo(stream->context);

		recycle_output(self);
		advance(self);
		MemoryContextSwitchTo(caller);
	}

	size_t count = Min(room, (size_t) (self->out.len - self->taken));

	memcpy(into, self->out.data + self->taken, count);
	self->taken += (int) count;
	if (self->taken == self->out.len && self->done)
	{
		stream->finished = true;
		stream->fault = self->expander.fault;
	}
	return count;
}

static Stream *
filter_begin(Filter *self, Stream *from, const FilterStart *start)
{
	/* An error or a fault may have left its entities half expanded. */
	if (self->expander.depth > 0 || self->expander.fault != NULL)
		self->dtd_is_sound = false;

	stream_begin(&self->stream, produce);
	self->start = *start;
	self->raw = self->from = from;
	self->wanted = 1;
	self->stalls = 0;
	self->done = self->stepped_aside = false;
	self->expander = (Expander){
		.html_entities = self->options->html_entities,
		.replace_invalid_chars = self->options->replace_invalid_chars,
		.tags = self->expander.tags,
	};
	self->rewriter = (Rewriter){
		.expander = &self->expander,
		.out = &self->out,
		.shifts = &self->shifts,
		.out_offset = start->text - HISTORY,
		.copied_offset = start->saved,
	};
	memset(self->out.data, ' ', HISTORY);
	self->out.len = self->taken = HISTORY;
	self->shifts.len = 0;
	begin_prolog(self);

	/* A strict reader takes no second document, so a DOCTYPE here is out of place. */
	self->rewriter.in_prolog = !(start->midway && self->options->strict);
	return &self->stream;
}

static bool
filter_stepped_aside(const Filter *self)
{
	return self->stepped_aside;
}

static const Shift *
filter_take_shifts(Filter *self, int *count)
{
	*count = self->shifts.len / (int) sizeof(Shift);
	self->shifts.len = 0;
	return (const Shift *) self->shifts.data;
}

static bool
filter_is_needed(const FilterKind *kind, Stream *text, const FilterStart *start)
{
	const PrologOptions *options = (const PrologOptions *) kind;

	return options->dtd != NULL || options->html_entities || options->replace_invalid_chars ||
		   prolog_needs_filter(text, encoding_is_wide(start->marked));
}

void
xml_input_options_read(InputOptions *into, Options *options, bool strict_by_default)
{
	static const char *const invalid_chars[] = {"error", "replace", NULL};
	PrologOptions *prolog = palloc(sizeof(PrologOptions));

	input_options_read(into, options);
	prolog->kind = (FilterKind){filter_is_needed, filter_create, filter_begin, filter_stepped_aside,
								filter_take_shifts};
	prolog->strict = option_bool(options, "strict", strict_by_default);
	prolog->dtd = option_string(options, "dtd");
	prolog->skip_doctype = option_bool(options, "skip_doctype", false);
	prolog->html_entities = option_bool(options, "html_entities", false);
	prolog->replace_invalid_chars = option_choice(options, "invalid_chars", invalid_chars, 0) == 1;
	into->filter = &prolog->kind;
}

bool
xml_input_is_strict(const InputOptions *options)
{
	return ((const PrologOptions *) options->filter)->strict;
}
