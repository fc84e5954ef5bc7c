/*
 * Paths, compiled. A branch climbs from its context to some anchors, and descends from them.
 * Predicates are not evaluated along the way: each is a task that marks the items that pass it.
 */
#ifndef KERNELS_XML_PATH_TYPES_H
#define KERNELS_XML_PATH_TYPES_H

#include "kernels/xml/index_types.h"
#include "kernels/xml/name_types.h"

#define XML_MAX_STEPS 30        /* down, in a branch: the states fit a word */
#define XML_MAX_BRANCHES 16     /* in a path */
#define XML_MAX_INSTRUCTIONS 64 /* in an expression: the results fit a word */

/*
 * A search through this many levels of elements is a long climb, or descent. Their cost can be the
 * square of the depth, so a window is allowed only so many.
 */
#define XML_LONG_CLIMB 1024
#define XML_MAX_LONG_CLIMBS(node_count) (32768 + (node_count) / 8)

typedef struct XmlString
{
	u32 at; /* in the program's strings */
	u32 length;
} XmlString;

typedef enum XmlAxis
{
	AXIS_SELF,
	AXIS_PARENT,
	AXIS_ANCESTOR,
	AXIS_DOCUMENT,
	AXIS_CHILD,     /* or attribute */
	AXIS_DESCENDANT /* or an attribute of a descendant or of the item itself */
} XmlAxis;

typedef enum XmlTarget
{
	TARGET_ANY,
	TARGET_ELEMENT,
	TARGET_ATTRIBUTE,
	TARGET_TEXT,
	TARGET_NODE /* any child: an element, text, a comment or an instruction */
} XmlTarget;

/* How a step's prefix and local name are matched. An empty local name matches any. */
typedef enum XmlNaming
{
	NAMING_ANY,
	NAMING_UNPREFIXED,
	NAMING_PREFIX, /* `space` is the prefix as the file spells it */
	NAMING_URI
} XmlNaming;

#define PICK_LAST NONE

typedef struct XmlStep
{
	u32 axis;
	u32 target;
	u32 naming;
	XmlString local_name;
	XmlString space;
	u32 key;
	u32 mark;      /* the plane that its predicates fill, or NONE */
	u32 pick;      /* which ancestor; 0 for all */
	u32 depth_low; /* no item at another depth can matter */
	u32 depth_high;
} XmlStep;

/*
 * A shared branch has anchors that may be large or that many contexts have in common. Its matches
 * are summed up once, in planes that are indexed by anchor.
 */
enum
{
	SUMMARY_COUNT,
	SUMMARY_FIRST, /* nodes; for attributes, their elements */
	SUMMARY_LAST,
	SUMMARY_ASKED, /* see rely_on() */
	SUMMARY_NEXT,  /* indexed by match; only for branches that are `chained` */
	SUMMARY_PLANES
};

typedef struct XmlBranch
{
	u32 up; /* steps */
	u32 up_count;
	u32 fork; /* how many of them come before one that gives several ancestors */
	u32 down;
	u32 down_count;
	u32 summary;    /* its first plane, or NONE if it is not shared */
	u32 saved;      /* the saved word that says whether an anchor is frozen */
	u32 column;     /* for messages: its tally */
	u32 keep;       /* how many matches under an open anchor the next window needs */
	u32 anchor_low; /* depths */
	u32 anchor_high;
	u8 fixed;      /* no step is AXIS_DESCENDANT */
	u8 chained;    /* its matches are gone through one by one */
	u8 uses_value; /* their text is read */
	u8 unordered;  /* its matches may come anchor by anchor, innermost first */
	u8 shallow;    /* from a document it reaches no further than the root's start tag */
} XmlBranch;

typedef struct XmlPath
{
	u32 first; /* branches */
	u32 count;
	u32 pick; /* only this one of all their matches counts; 0 for all */
} XmlPath;

typedef enum XmlOperandKind
{
	OPERAND_TEXT,   /* `text` */
	OPERAND_RESULT, /* of an earlier instruction, `index` */
	OPERAND_NODES,  /* every match of `path` */
	OPERAND_FIRST,  /* the value of its first match */
	OPERAND_NAME,
	OPERAND_LOCAL_NAME,
	OPERAND_COUNT,
	OPERAND_POSITION, /* from the plane `index` */
	OPERAND_LAST      /* the same, of the last match of `path` */
} XmlOperandKind;

typedef struct XmlOperand
{
	u16 kind;
	u8 normalize;
	u8 as_word; /* a result reads "true" or "false", not 1 or 0 */
	u32 index;
	XmlPath path;
	XmlString text;
} XmlOperand;

typedef enum XmlOperation
{
	OPERATION_AND,
	OPERATION_OR,
	OPERATION_NOT,
	OPERATION_EXISTS,
	OPERATION_FOLLOWED, /* a match of the left path comes after the context */
	OPERATION_NOT_EMPTY,
	OPERATION_COMPARE_TEXT,
	OPERATION_COMPARE_NUMBERS,
	OPERATION_CONTAINS,
	OPERATION_STARTS_WITH
} XmlOperation;

#define OUTCOME_LESS 1
#define OUTCOME_EQUAL 2
#define OUTCOME_GREATER 4
#define OUTCOME_UNORDERED 8

typedef struct XmlInstruction
{
	u32 operation;
	u32 outcomes; /* those for which a comparison holds */
	XmlOperand operands[2];
} XmlInstruction;

typedef struct XmlCode
{
	u32 first; /* instructions; the last one gives the result */
	u32 count;
} XmlCode;

typedef enum XmlTaskKind
{
	TASK_MARK,      /* 1 for the items that pass `step` and `code` */
	TASK_RANK,      /* how many siblings up to each node pass `step` */
	TASK_POSITION,  /* how many siblings up to each element have its name */
	TASK_ORDINAL,   /* how many nodes of the body before each pass `step` */
	TASK_SUMMARIZE, /* `branch` */
	TASK_PIN,       /* the anchors of `branch`, which does not descend */
	TASK_NAMESAKES  /* for each element, the first and the next sibling of its name */
} XmlTaskKind;

/* Tasks run in order, and each fills planes: arrays with a word for every item. */
typedef struct XmlTask
{
	u32 kind;
	u32 plane;
	u32 saved; /* its first word among those that a carried item keeps */
	u32 step;
	u32 branch;
	XmlCode code;
	u32 within_rows; /* a mark that only matters inside rows */
	u32 ordinal;     /* which of XmlStatus.ordinals it counts */
} XmlTask;

typedef enum XmlSource
{
	FROM_NAME, /* `step` has the column's name */
	FROM_STEP, /* one child or attribute step */
	FROM_PATH,
	FROM_RANK,    /* `task`, of the matches of the operand's path */
	FROM_ORDINAL, /* likewise */
	FROM_OPERAND,
	FROM_ROW,
	FROM_DOCUMENT,
	FROM_FILE,

	/* These have kernels of their own. */
	FROM_UNKNOWN, /* the members of the row that no column takes */
	FROM_LIBRARY  /* a path that libxml2 evaluates */
} XmlSource;

typedef struct XmlColumn
{
	u32 source;
	u32 step;
	u32 next; /* in its bucket */
	u32 task;
	XmlCode code;
	XmlOperand operand;
	u8 is_array;
	u8 is_xml;       /* it, or its element, is of type xml */
	u8 is_json;      /* or json or jsonb */
	u8 keeps_blanks; /* or a string type */
	u8 is_number;    /* or a number type */
	u8 unwraps;      /* see wrapper.h */
	u8 delimiter;    /* between array elements */
	u8 is_shared;    /* its value may lie outside its row */
	u8 in_bucket;
	u16 has_matched; /* in an earlier launch */
} XmlColumn;

#define BUCKET_END 0xFFFFu

/* How a column takes a member of its row: an attribute or a child element. */
typedef enum XmlClaimKind
{
	CLAIM_BY_NAME, /* no member fits the name better */
	CLAIM_STEP,    /* it passes the step */
	CLAIM_WITHIN,  /* it or something in it does */
	CLAIM_EMPTY    /* it does, and holds nothing: other rows would stand in it */
} XmlClaimKind;

typedef struct XmlClaim
{
	u32 step;
	u32 next; /* in its list, or NONE */
	u16 kind;
	u16 column; /* of its table */
} XmlClaim;

/* The list of claims that members of any name have to be tried against. */
#define CLAIMS_ON_ANY NAME_KEYS

/* No fewer than PostgreSQL allows. */
#define XML_MAX_COLUMNS 1664

typedef struct XmlRowSet
{
	XmlPath path;
	u32 depth_low;
	u32 depth_high;
	u32 columns;
	u32 column_count;
	u16 has_attributes; /* among its rows */
	u16 has_buckets;
	u16 buckets[NAME_KEYS];    /* the columns that select.cl fills, by key */
	u32 claims[NAME_KEYS + 1]; /* the heads of their lists, by key */
	u32 unknown_into;          /* its column FROM_UNKNOWN, or NONE */
	u32 is_large;              /* see XmlTable */
} XmlRowSet;

/* A program's place in its buffer, in bytes, and the sizes that its kernels work with. */
typedef struct XmlLayout
{
	u32 steps;
	u32 branches;
	u32 instructions;
	u32 tasks;
	u32 columns;
	u32 tables;
	u32 claims;
	u32 strings;
	u32 task_count;
	u32 table_count;
	u32 wide;   /* documents and attributes have words of their own in a plane */
	u32 stride; /* words in a plane */
	u32 saved_count;
	u32 saved_width;
	u32 settled;      /* what was open where the body begins counts as complete */
	u32 has_flat;     /* see flat.cl */
	u32 pool_size;    /* words; see sets.h */
	u32 namesakes;    /* the first plane of the TASK_NAMESAKES */
	u32 checks_roots; /* see XmlStatus.foreign_root */
} XmlLayout;

/* A table's tally. */
enum
{
	TALLY_FIRST_ROW,
	TALLY_ROWS,    /* before the cut */
	TALLY_OPEN_ROW /* the number of the innermost open row, or NONE */
};

/* A column's tally, which follows those of the tables; a row path uses its table's number after the
 * last column. Each is the offset of a match that came after a row had gone out. */
enum
{
	TALLY_SECOND_MATCH,
	TALLY_TOO_LATE
};

/* An item that the next window needs. Its saved words follow it. */
typedef struct XmlKept
{
	u32 order; /* see item_order() */
	u32 content;
	u32 close;
	u32 name_length;
	u32 flags; /* the node's, and those below; 0 for a document or an attribute */
} XmlKept;

#define KEPT_WHOLE 0x100
#define KEPT_OPEN 0x200

#define ORDINAL_ELEMENTS 0
#define ORDINAL_ROOTS 1

typedef struct XmlOrdinals
{
	u64 before[2]; /* in earlier windows */
} XmlOrdinals;

/* One launch's rows. */
typedef struct XmlSelection
{
	XmlOrdinals ordinals;
	u64 first_number; /* #row */
	u64 id_offset;
	u32 table;
	u32 first_row;
	u32 scratch_size;
	u32 piece_limit;
	u32 long_value;   /* a value of this size is decoded in pieces */
	u32 seeking;      /* some column has not matched yet */
	u32 seeks_strays; /* USAGE_STRAYS is wanted */
} XmlSelection;

/* The words of the `usage` buffer. One for each column follows: whether it matched. */
enum
{
	USAGE_SCRATCH,
	USAGE_PIECES,
	USAGE_OVERFLOW,
	USAGE_STRAYS, /* some row has a member that select.cl gave to no column */
	USAGE_WORDS
};

/* The part of a long value that lies in one chunk. */
typedef struct XmlPiece
{
	u32 cell;
	u32 chunk;
	u32 begin; /* of the whole value */
	u32 end;
	u32 mode;
	u32 first; /* pieces */
	u32 count;
	u32 out; /* the cell in the scratch buffer, and the bytes of it that precede the value */
	u32 head;
} XmlPiece;

/* The offset of a CELL_BAD_VALUE: where a second match begins, and whether its name differs. */
#define SECOND_MATCH(begin, ambiguous) (2 * (begin) + (ambiguous))

/* Or the name of an element that holds several values, which unlike those follows a "<". */
#define SEVERAL_INSIDE(begin) (2 * ((begin) + 1))

/*
 * The words in which xml_find_unknown reports, all NONE at first. A hash table follows, with the
 * offset at which each name first occurs.
 */
enum
{
	FOUND_ROW,      /* the first that has such a name */
	FOUND_OVERFLOW, /* 0 if the table is too small */
	FOUND_WORDS
};

/* A hash table of the names that need not be reported again: their hashes made odd, or 0. */
#define KNOWN_NAME_SLOTS 1024
#define NAME_SLOT(hash) ((hash) ^ (hash) >> 15)

#endif
