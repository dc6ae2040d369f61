/* The descriptors that the launcher was started with. Those that it opens all close at an exec, and
 * that tells the two apart. */
#ifndef GS_RECORD_DESCRIPTORS_H
#define GS_RECORD_DESCRIPTORS_H

/* Keeps the launcher's files from taking the place of a closed standard stream, where its messages
 * would be written into them. The program still finds the stream closed. */
void gs_fill_closed_streams(void);
/* All but standard error. The other end of a pipe then sees when the program closes it. */
void gs_drop_inherited_descriptors(void);

#endif
