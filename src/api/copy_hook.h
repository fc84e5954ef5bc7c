/* COPY ... FROM (FORMAT gpu_xml | gpu_tsv | gpu_csv). */
#ifndef GPUXML_API_COPY_HOOK_H
#define GPUXML_API_COPY_HOOK_H

extern void copy_hook_install(void);

#endif
