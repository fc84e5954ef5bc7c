/*
 * Writes a benchmark workload to standard output.
 *
 *   bench-generate KIND ROWS SEED
 *
 * A row depends only on the seed and its number, so a short file holds the first rows of a long
 * one, and the formats of one workload hold the same values.
 */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORDS 65536
#define DRAWS (1 << 20) /* fine enough for the rarest word to have a slot */
#define FLUSH_AT (1 << 20)
#define LONGEST_TEXT 2000000
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PUT(literal) put(literal, sizeof(literal) - 1)

typedef struct Word
{
	char text[15];
	uint8_t length; /* with the space that follows */
} Word;

typedef enum Format
{
	XML,
	TSV,
	CSV
} Format;

static Word words[WORDS];
static uint16_t draws[DRAWS];
static char buffer[FLUSH_AT + 2 * LONGEST_TEXT];
static char *out = buffer;
static uint64_t seed;
static uint64_t state;

/* A number under `limit`, by SplitMix64. */
static inline uint32_t
below(uint32_t limit)
{
	uint64_t z = (state += 0x9e3779b97f4a7c15);

	z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
	z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
	return (uint32_t) (((z >> 32) * limit) >> 32);
}

static void
start_row(uint64_t row)
{
	state = (seed << 40 ^ row) * 0xd1342543de82ef95;
}

/* Frequent words are short, and frequency falls with rank by Zipf's law. */
static void
make_vocabulary(void)
{
	static const char *const letters[] = {"ttnnsshrrddllcmwfgpbvky", "eeeeaaaooiiu"};
	double total = 0;
	double sum = 0;
	int slot = 0;

	start_row(0);
	for (int rank = 0; rank < WORDS; rank++)
	{
		Word *word = &words[rank];
		int length = rank < 50 ? 2 + below(3) : rank < 2000 ? 3 + below(6) : 5 + below(8);
		bool vowel = below(4) == 0;

		for (int i = 0; i < length; i++)
		{
			word->text[i] = letters[vowel][below(strlen(letters[vowel]))];
			vowel = !vowel && below(5) > 0;
		}
		if (rank > 200 && rank % 128 == 0)
			memcpy(word->text + 1, "\xc3\xa9", 2);
		word->text[length] = ' ';
		word->length = length + 1;
		total += 1.0 / (rank + 1);
	}
	for (int rank = 0; rank < WORDS; rank++)
		for (sum += 1.0 / (rank + 1); slot < DRAWS && slot < sum / total * DRAWS; slot++)
			draws[slot] = rank;
}

static inline void
put(const char *text, size_t length)
{
	memcpy(out, text, length);
	out += length;
}

static void
put_string(const char *text)
{
	put(text, strlen(text));
}

static void
put_digits(uint32_t value, int width)
{
	for (int i = width - 1; i >= 0; i--, value /= 10)
		out[i] = (char) ('0' + value % 10);
	out += width;
}

static void
put_number(uint32_t value)
{
	int width = 1;

	for (uint32_t rest = value; rest >= 10; rest /= 10)
		width++;
	put_digits(value, width);
}

/* Whole words, about `bytes` of them and never more. */
static void
put_words(uint32_t bytes)
{
	char *start = out;
	char *at = out;

	for (;;)
	{
		const Word *word = &words[draws[below(DRAWS)]];

		if (at + word->length > start + bytes + 1)
			break;
		memcpy(at, word, sizeof(Word));
		at += word->length;
	}
	out = at > start ? at - 1 : at;
}

static void
put_exactly(uint32_t bytes)
{
	char *end = out + bytes;

	for (put_words(bytes); out < end;)
		*out++ = '.';
}

static void
put_code(void)
{
	*out++ = (char) ('A' + below(26));
	*out++ = (char) ('A' + below(26));
	put_digits(below(1000000), 6);
}

static void
put_timestamp_from(uint32_t first_year, uint32_t years, char separator)
{
	static const uint32_t ranges[][2] = {{1, 12}, {1, 28}, {0, 24}, {0, 60}, {0, 60}};
	const char before[] = {'-', '-', separator, ':', ':'};

	put_number(first_year + below(years));
	for (size_t i = 0; i < COUNT(ranges); i++)
	{
		*out++ = before[i];
		put_digits(ranges[i][0] + below(ranges[i][1]), 2);
	}
}

static void
put_timestamp(char separator)
{
	put_timestamp_from(2015, 10, separator);
}

/* One note in 16 has a comma or an ampersand, which CSV or XML has to protect. */
static void
put_note(Format format, uint32_t least)
{
	uint32_t kind = below(32);
	bool quoted = kind == 0 && format == CSV;

	if (quoted)
		PUT("\"");
	if (kind < 2)
	{
		put_words(20);
		put_string(kind == 0 ? ", " : format == XML ? " &amp; " : " & ");
	}
	put_words((kind < 2 ? least - 22 : least) + below(41));
	if (quoted)
		PUT("\"");
}

static void
order_row(uint32_t id, Format format)
{
#define BETWEEN(markup) (format == XML ? PUT(markup) : put(format == TSV ? "\t" : ",", 1))
	start_row(id);
	if (format == XML)
		PUT("<order id=\"");
	put_number(id);
	BETWEEN("\" code=\"");
	put_code();
	BETWEEN("\"><customer>");
	put_number(1 + below(100000));
	BETWEEN("</customer><total>");
	put_number(below(2000));
	PUT(".");
	put_digits(below(100), 2);
	BETWEEN("</total><placed>");
	put_timestamp(' ');
	BETWEEN("</placed><paid>");
	put_string(below(4) ? "true" : "false");
	BETWEEN("</paid><note>");
	put_note(format, 48);
	if (format == XML)
		PUT("</note></order>");
}

static void
put_hex(int digits)
{
	while (digits-- > 0)
		*out++ = "0123456789abcdef"[below(16)];
}

static void
put_uuid(void)
{
	static const int groups[] = {8, 4, 4, 4, 12};

	for (size_t i = 0; i < COUNT(groups); i++)
	{
		put("-", i > 0);
		put_hex(groups[i]);
	}
}

/* One of the frequent words, which are all ASCII. */
static void
put_common_word(void)
{
	const Word *word = &words[50 + below(150)];

	put(word->text, word->length - 1);
}

/* Only the id ascends: every other key of a sale is random. */
static void
sale_row(uint32_t id, Format format)
{
	if (format == XML)
		PUT("<sale id=\"");
	put_number(id);
	BETWEEN("\"><uid>");
	put_uuid();
	BETWEEN("</uid><customer>");
	put_number(1 + below(100000));
	BETWEEN("</customer><code>");
	put_common_word();
	PUT("-");
	put_number(below(1000000));
	BETWEEN("</code><total>");
	put_number(below(20000));
	PUT(".");
	put_digits(below(100), 2);
	BETWEEN("</total><placed>");
	put_timestamp_from(2021, 4, ' ');
	PUT("+00");
	BETWEEN("</placed><paid>");
	put_string(below(4) ? "true" : "false");
	BETWEEN("</paid><note>");
	put_note(format, 32);
	if (format == XML)
		PUT("</note></sale>");
}

/* The types and spellings of an application's own tables. */
static void
visit_row(uint32_t id, Format format)
{
	static const char *const moods[] = {"new", "open", "paid", "closed"};

	put_number(id);
	out += sprintf(out, ",%02u/%02u/%u", 1 + below(12), 1 + below(28), 2021 + below(4));
	out += sprintf(out, ",%u/%u/%u %u:%02u:%02u %s", 1 + below(12), 1 + below(28), 2021 + below(4),
				   1 + below(12), below(60), below(60), below(2) ? "AM" : "PM");
	out += sprintf(out, ",%s,10.%u.%u.%u", moods[below(4)], below(256), below(256), below(256));
	out += sprintf(out, ",%u days %02u:%02u:00", below(30), below(24), below(60));
	out += sprintf(out, ",\"{%u,%u,%u}\"", below(1000), below(1000), below(1000));
	out += sprintf(out, ",\"{\"\"n\"\": %u, \"\"tag\"\": \"\"", below(1000));
	put_common_word();
	PUT("\"\"}\"");
}

static void
put_element(const char *name, uint32_t bytes)
{
	out += sprintf(out, "\n      <%s>", name);
	put_words(bytes);
	out += sprintf(out, "</%s>", name);
}

/* A citation in the manner of PubMed's: deep, and mostly lists that a load passes over. */
static void
article_row(uint32_t id, Format format)
{
	out += sprintf(out, "<Article>\n  <Citation Status=\"MEDLINE\">\n    <PMID>%u</PMID>", id);
	out += sprintf(out, "\n    <Journal><Issue><Year>%u</Year></Issue>", 1950 + below(75));
	put_element("Title", 20 + below(30));
	PUT("\n    </Journal>\n    <Abstract>");
	put_element("Text", 600 + below(1200));
	PUT("\n    </Abstract>\n    <Authors>");
	for (uint32_t n = 1 + below(10); n > 0; n--)
	{
		PUT("\n    <Author Valid=\"Y\">");
		put_element("LastName", 14);
		put_element("ForeName", 14);
		put_element("Affiliation", 40 + below(80));
		PUT("\n    </Author>");
	}
	PUT("\n    </Authors>\n    <Headings>");
	for (uint32_t n = 4 + below(16); n > 0; n--)
	{
		out += sprintf(out, "\n    <Heading UI=\"D%06u\" Major=\"N\">", below(60000));
		put_element("Name", 15 + below(20));
		PUT("\n    </Heading>");
	}
	PUT("\n    </Headings>\n  </Citation>\n  <Ids>");
	out += sprintf(out, "<Id Type=\"pubmed\">%u</Id><Id Type=\"doi\">10.%u/", id, below(9999));
	put_hex(10);
	PUT("</Id></Ids>\n</Article>");
}

/* HTML as the value of an XML attribute, or as a field of COPY's text format. */
static void
put_markup(const char *html, Format format)
{
	for (; *html; html++)
	{
		if (*html == '\n')
			put_string(format == XML ? "&#xA;" : "\\n");
		else if (format == XML && *html == '<')
			PUT("&lt;");
		else if (format == XML && *html == '>')
			PUT("&gt;");
		else if (format == XML && *html == '&')
			PUT("&amp;");
		else if (format == XML && *html == '"')
			PUT("&quot;");
		else
			*out++ = *html;
	}
}

static void
put_post_body(Format format)
{
	static const char *const spans[][2] = {
		{" <code>", "</code> "}, {" <em>", "</em> "},
		{" &quot;", "&quot; "},  {" <strong>", "</strong> "},
		{" &lt;", "&gt; "},      {" <a href=\"https://example.org/q\" rel=\"nofollow\">", "</a> "}};

	for (uint32_t paragraphs = 1 + below(6); paragraphs > 0; paragraphs--)
	{
		put_markup("<p>", format);
		for (uint32_t n = below(3); n > 0; n--)
		{
			const char *const *span = spans[below(COUNT(spans))];

			put_words(20 + below(70));
			put_markup(span[0], format);
			put_words(12 + below(12));
			put_markup(span[1], format);
		}
		put_words(30 + below(100));
		put_markup(".</p>\n", format);
	}
}

static void
post_row(uint32_t id, Format format)
{
	if (format == XML)
		PUT("  <row Id=\"");
	put_number(id);
	BETWEEN("\" Body=\"");
	put_post_body(format);
	if (format != XML)
		return;
	PUT("\" PostTypeId=\"");
	put_number(1 + below(2));
	PUT("\" CreationDate=\"");
	put_timestamp('T');
	PUT("\" Score=\"");
	put_number(below(200));
	PUT("\" OwnerUserId=\"");
	put_number(1 + below(1000000));
	PUT("\" Title=\"");
	put_words(30 + below(50));
	PUT("\" />");
}

/* Sizes follow a Pareto law: most pages are small, and most bytes are in large ones. */
static void
wiki_row(uint32_t id, Format format)
{
	static const char *const marks[] = {". ", ", ", ". [[", "]] ", " &lt;ref&gt;", " &quot;"};
	double size = 100 * pow((1.0 + below(1 << 30)) / (1 << 30), -1 / 0.6);
	char *end;

	PUT("<page><title>");
	put_words(15 + below(30));
	PUT("</title><id>");
	put_number(id);
	PUT("</id><revision><timestamp>");
	put_timestamp('T');
	PUT("Z</timestamp><contributor><username>");
	put_words(14);
	PUT("</username></contributor><text xml:space=\"preserve\">");
	for (end = out + (size < LONGEST_TEXT ? (uint32_t) size : 100 + below(LONGEST_TEXT));
		 out < end;)
	{
		put_words(40 + below(160));
		put_string(marks[below(COUNT(marks))]);
	}
	PUT("</text></revision></page>");
}

static void
wide_row(uint32_t id, Format format)
{
	put_number(id);
	PUT("\t");
	put_code();
	PUT("\t");
	put_exactly(4000);
}

static void
text_row(uint32_t id, Format format)
{
	put_number(id);
	PUT("\t");
	put_exactly(20 + below(231));
}

/* Four orders and five in turn make about a kilobyte. */
static void
document_row(uint32_t id, Format format)
{
	put_number(id);
	PUT("\t<orders>");
	for (uint32_t order = (id - 1) * 9 / 2; order < id * 9 / 2; order++)
		order_row(order + 1, XML);
	PUT("</orders>");
}

/* Distinct ASCII words of 5 to 12 letters, from the rare end of the vocabulary. */
static void
keyword_row(uint32_t id, Format format)
{
	static int rank = WORDS;
	bool usable = false;

	while (!usable && --rank > 0)
	{
		usable = rank % 128 != 0;
		for (int other = rank + 1; usable && other < WORDS; other++)
			usable = memcmp(&words[rank], &words[other], sizeof(Word)) != 0;
	}
	if (!usable)
		exit(EXIT_FAILURE);
	put(words[rank].text, words[rank].length - 1);
}

#define DECLARATION "<?xml version=\"1.0\" encoding=\"UTF-8\"?>"

static const struct Kind
{
	const char *name;
	void (*row)(uint32_t id, Format format);
	Format format;
	const char *head;
	const char *row_end;
	const char *tail;
} kinds[] = {
	{"orders.xml", order_row, XML, DECLARATION "\n<orders>\n", "\n", "</orders>\n"},
	{"orders.tsv", order_row, TSV, "", "\n", ""},
	{"orders.csv", order_row, CSV, "", "\n", ""},
	{"sales.xml", sale_row, XML, DECLARATION "\n<sales>\n", "\n", "</sales>\n"},
	{"sales.csv", sale_row, CSV, "", "\n", ""},
	{"visits.csv", visit_row, CSV, "", "\n", ""},
	{"articles.xml", article_row, XML, DECLARATION "\n<Articles>\n", "\n", "</Articles>\n"},
	{"posts.xml", post_row, XML, DECLARATION "\n<posts>\n", "\n", "</posts>\n"},
	{"posts.tsv", post_row, TSV, "", "\n", ""},
	{"wiki.xml", wiki_row, XML, DECLARATION "<wiki>", "", "</wiki>"},
	{"wide.tsv", wide_row, TSV, "", "\n", ""},
	{"texts.tsv", text_row, TSV, "", "\n", ""},
	{"documents.tsv", document_row, TSV, "", "\n", ""},
	{"keywords.txt", keyword_row, TSV, "", "\n", ""},
};

static void
flush(void)
{
	if (fwrite(buffer, 1, out - buffer, stdout) != (size_t) (out - buffer) || fflush(stdout) != 0)
	{
		perror("bench-generate");
		exit(EXIT_FAILURE);
	}
	out = buffer;
}

int
main(int argc, char **argv)
{
	for (const struct Kind *kind = kinds; argc == 4 && kind < kinds + COUNT(kinds); kind++)
	{
		uint32_t rows = strtoul(argv[2], NULL, 10);

		if (strcmp(kind->name, argv[1]) != 0)
			continue;
		seed = strtoull(argv[3], NULL, 10);
		make_vocabulary();
		put_string(kind->head);
		for (uint32_t id = 1; id <= rows; id++)
		{
			start_row(id);
			kind->row(id, kind->format);
			put_string(kind->row_end);
			if (out - buffer >= FLUSH_AT)
				flush();
		}
		put_string(kind->tail);
		flush();
		return EXIT_SUCCESS;
	}
	fprintf(stderr, "usage: bench-generate KIND ROWS SEED\n");
	return EXIT_FAILURE;
}
