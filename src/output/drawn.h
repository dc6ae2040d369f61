/* A section for people that no view can lay out, such as a diagram. It is drawn only if tables are
 * printed, and then knows the terminal. */
#ifndef GS_OUTPUT_DRAWN_H
#define GS_OUTPUT_DRAWN_H

#include "result/result.h"

struct gs_page; /* of output/view.h */

struct gs_drawing {
    void (*draw)(struct gs_page *page, const void *object); /* writes whole lines */
    const void *object;
};

/* Takes its turn among the result's views. */
void gs_result_add_drawing(struct gs_result *result, struct gs_drawing drawing);

#endif
