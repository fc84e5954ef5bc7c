/* What the HTML kernels know about elements and about the database's encoding. */
#ifndef GPUXML_TEXT_HTML_TABLES_H
#define GPUXML_TEXT_HTML_TABLES_H

#include "device/device.h"

/* Fills a buffer with the HtmlTables, which are built once in a backend. */
extern void html_tables_upload(DeviceBuffer *buffer, bool is_utf8);

#endif
