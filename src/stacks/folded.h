/* Folded stacks: lines of "root;child;leaf COUNT", or with two counts for before and after. */
#ifndef GS_STACKS_FOLDED_H
#define GS_STACKS_FOLDED_H

#include "stacks/tree.h"

/* The format has no escapes, so these stand for what it cannot hold, and are read back as such. */
#define GS_FOLDED_SEMICOLON "\xEF\xBC\x9B" /* U+FF1B */
#define GS_FOLDED_SPACE "\xE2\x90\xA3"     /* U+2423, before a number that ends a name */

/* Where the number that ends the text begins; the text's size if there is none. */
size_t gs_folded_number_start(struct gs_slice text);

enum gs_folded_likeness {
    GS_NOT_FOLDED,
    GS_PARTLY_FOLDED, /* some lines are stacks */
    GS_ALL_FOLDED,
};

/* From a file's first bytes. */
enum gs_folded_likeness gs_folded_likeness(struct gs_slice head, bool is_whole_file);

struct gs_folded_losses {
    int64_t bad_lines, first_bad_line;
    int64_t rounded_counts, repaired_names;
    bool is_cut_off; /* or damaged: a compressed file that did not end as it should */
};

/* Plain or compressed, in UTF-8 or UTF-16. The tree has a base if every line has two counts. It
 * starts zeroed, and needs freeing either way. */
int gs_folded_read(const char *path, struct gs_tree *tree, struct gs_folded_losses *losses,
                   struct gs_error *err);

#endif
