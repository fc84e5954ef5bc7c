/* Doing ahead of time what COPY would do only once a row needs it. */
#ifndef GPUXML_STORE_ATTEMPT_H
#define GPUXML_STORE_ATTEMPT_H

/*
 * Calls the function in a subtransaction, and returns false if it fails. The caller leaves the work
 * to be done, and to fail again, in its turn. An error that would not come again is raised.
 */
extern bool attempt(void (*function)(void *argument), void *argument);

#endif
