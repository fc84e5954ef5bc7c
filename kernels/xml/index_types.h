/* The index of a window of XML, as the kernels and the backend share it. */
#ifndef KERNELS_XML_INDEX_TYPES_H
#define KERNELS_XML_INDEX_TYPES_H

#include "kernels/lib/types.h"

#define XML_MAX_DEPTH 50000
#define XML_MAX_ATTRIBUTES 2048
#define XML_MAX_NAME 32767
#define XML_MAX_REFERENCE 128

/* From this depth on, reading nested values from their source would read each byte too often. */
#define XML_DEEP 64

/* Where two faults have one offset, the first in this list is reported. */
typedef enum XmlFault
{
	/* These lie at the end of a document, and are recorded by its part's number. */
	FAULT_CUT_SHORT,
	FAULT_UNCLOSED,
	FAULT_NO_ROOT,

	FAULT_OUTSIDE_ROOT,
	FAULT_UTF8,
	FAULT_CHARACTER,
	FAULT_SECOND_ROOT,

	/* A tag that runs into a "<" goes before what another chunk finds wrong with that "<". */
	FAULT_ATTRIBUTE,
	FAULT_LESS_THAN_IN_VALUE,
	FAULT_TAG,

	FAULT_DOCTYPE,
	FAULT_REPEATED_ATTRIBUTE,
	FAULT_REFERENCE,
	FAULT_CHARACTER_REFERENCE,
	FAULT_END_TAG,
	FAULT_CDATA_END,
	FAULT_COMMENT,
	FAULT_INSTRUCTION,
	FAULT_DECLARATION_PLACE,
	FAULT_DECLARATION,
	FAULT_ENCODING,
	FAULT_NAME_LENGTH,
	FAULT_ATTRIBUTE_COUNT,
	FAULT_DEPTH,
	FAULT_COUNT
} XmlFault;

#define FAULT_IS_AT_END(fault) ((fault) <= FAULT_NO_ROOT)

/* What may come next outside any element. */
typedef enum XmlOutside
{
	OUTSIDE_START,  /* a declaration, or anything below */
	OUTSIDE_PROLOG, /* a root element must */
	OUTSIDE_EPILOG  /* the end, or another document */
} XmlOutside;

/* One bit for each of 64 bytes of text. */
typedef struct XmlBits
{
	u64 opens;    /* each < that begins markup */
	u64 quotes;   /* " ' < */
	u64 specials; /* & < CR LF TAB */
	u64 pending;  /* what cannot be judged within its chunk */
} XmlBits;

typedef struct XmlChunk
{
	u32 fault_at; /* the first bad character or reference, or NONE */
	u32 fault;
	u32 lead_attributes; /* attribute slots that belong to a tag of an earlier chunk */
	u32 last_open;       /* the last place where a view may stop, or 0 */
	u32 closes;          /* end tags of elements from earlier chunks */
	u32 top;             /* the innermost of its elements that stay open */
	u32 cover_begin;     /* the markup that its first byte lies within, if any */
	u32 cover_end;
	u32 marks_end; /* from here on it has no bit in `opens` or `pending` */
} XmlChunk;

/* A node with neither of the first two flags is a hole: a slot that was not needed. */
#define NODE_ELEMENT 1
#define NODE_TEXT 2
#define NODE_EMPTY_TAG 4
#define NODE_DECLARES 8   /* it has an xmlns attribute, or it is one */
#define NODE_PREFIXED 16  /* its name has a prefix */
#define NODE_QUALIFIED 32 /* one of its attributes' names has */
#define NODE_ASIDE 64     /* with NODE_TEXT: a comment, or an instruction, whose name has a "?" */

/* Nodes are in document order. */
typedef struct XmlNode
{
	u32 begin;
	u32 content; /* where its value begins */
	u32 close;   /* where its value ends; NONE if it is open at the end of the view */
	u32 end;     /* the node after its descendants */
	u32 parent;
	u32 attributes;
	u16 attribute_count;
	u16 depth; /* 1 for a root */
	u16 name_length;
	u8 key; /* see name_key() */
	u8 flags;
} XmlNode;

typedef struct XmlAttribute
{
	u32 begin;
	u32 content;
	u32 close;
	u32 owner;
	u16 name_length;
	u8 key;
	u8 flags;
} XmlAttribute;

typedef struct XmlPart
{
	u32 begin;
	u32 end;
	u32 trusted_end; /* a declaration before this may name any encoding */
	u32 file;        /* where the file's name stands in the parts' buffer, or NONE */
	u32 file_length;
	u32 skipped; /* NULL documents before it */
	u16 starts;
	u16 ends;
} XmlPart;

#define WANTS_TEXT 1
#define WANTS_ASIDES 2

/* Keeps two text nodes of the prefix apart. It is malformed anywhere else, so it gets no node. */
#define XML_SEPARATOR "<?XML?>"

/*
 * | prefix | the parts' text           | unfinished markup |
 * ^ begin  ^ body                      ^ stop              ^ end
 */
typedef struct XmlView
{
	u32 begin;
	u32 body;
	u32 stop;
	u32 end;
	u32 base; /* where chunk 0 begins: a multiple of 64 */
	u32 chunk_size;
	u32 chunk_count;
	u32 part_count;
	u32 node_count;
	u32 attribute_count;
	u32 outside; /* the XmlOutside at `body`, if there is no prefix */
	u8 strict;
	u8 wants_text; /* text gets nodes; with WANTS_ASIDES, so do comments and instructions */
	u8 complete;   /* the last part ends */
	u8 truncated;  /* `end` is at a fault, and all before it is known to be good */
} XmlView;

/* What the backend reads back. XML_TALLY_WORDS says what follows it. */
typedef struct XmlStatus
{
	u32 faults[FAULT_COUNT]; /* the first offset of each kind, or NONE */
	u32 stop;
	u32 node_count;
	u32 attribute_count;
	u32 outside;      /* the XmlOutside at `stop`; NONE within an element */
	u32 has_children; /* some root has a child element */
	u32 is_deep;      /* some element is XML_DEEP levels down */
	u32 has_overlap;  /* see flat.cl */
	u32 long_climbs;  /* see may_climb() */

	/* Offsets, or NONE. See doubt.h. */
	u32 hold;
	u32 pin;
	u32 late;
	u32 too_large;
	u32 too_many;
	u32 foreign_root; /* the first root that no row path can match */

	/* See rows.cl. */
	u32 cut;
	u32 cut_node;
	u32 cut_lines;   /* line ends in the body before the chunk that holds the cut */
	u32 chain_depth; /* elements open at the cut */
	u32 innermost;   /* where the last element that is open at `stop` begins, or NONE */
	u32 ordinals[2]; /* elements and roots in the body before the cut */
	u32 kept_count;
} XmlStatus;

/* Each table and each column has this many words after the status. They begin as NONE. */
#define XML_TALLY_WORDS 3

#endif
