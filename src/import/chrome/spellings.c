#include "import/chrome/spellings.h"

#include <stdlib.h>

enum {
    FEWEST_SLOTS = 256,
    MOST_SLOTS = 1 << 18,
    SLOTS_FOR_EACH = 4, /* so that most searches end at their first slot */
};

static void place(struct chrome_spellings *known, struct chrome_spelling spelling)
{
    size_t at = spelling.key;

    while (known->slots[at & known->slot_mask].key)
        at++;
    known->slots[at & known->slot_mask] = spelling;
    known->count++;
}

static void grow(struct chrome_spellings *known)
{
    struct chrome_spellings old = *known;
    bool keeps_old = old.slots && old.slot_mask + 1 < MOST_SLOTS;
    size_t count = keeps_old ? 2 * (old.slot_mask + 1) : FEWEST_SLOTS;

    *known = (struct chrome_spellings){ calloc(count, sizeof(*known->slots)), count - 1 };
    for (size_t at = 0; keeps_old && known->slots && at <= old.slot_mask; at++) {
        if (old.slots[at].key)
            place(known, old.slots[at]);
    }
    free(old.slots);
}

void chrome_remember(struct chrome_spellings *known, struct chrome_spelling spelling)
{
    if (!known->slots || known->count * SLOTS_FOR_EACH > known->slot_mask)
        grow(known);
    if (known->slots)
        place(known, spelling);
}

void chrome_spellings_free(struct chrome_spellings *known)
{
    free(known->slots);
}
