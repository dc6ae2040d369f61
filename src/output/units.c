#include "output/units.h"

#include <math.h>
#include <stdio.h>

struct gs_words gs_human_count(int64_t count)
{
    struct gs_words words = { "-" };
    char reversed[sizeof(words.text)];
    size_t size = 0, at = count < 0;

    if (count == GS_NONE)
        return words;
    for (int64_t rest = count < 0 ? -count : count; rest || !size; rest /= 10) {
        if (size % 4 == 3)
            reversed[size++] = ',';
        reversed[size++] = (char)('0' + rest % 10);
    }
    while (size)
        words.text[at++] = reversed[--size];
    return words;
}

/* Each unit is `step` times the one before it, and the last name is NULL. */
static struct gs_words in_best_unit(int64_t amount, double step, const char *const *unit)
{
    struct gs_words words = { "-" };
    double value = (double)amount;
    bool scaled = false;

    if (amount == GS_NONE)
        return words;
    for (; unit[1] && fabs(value) >= step - 0.5; unit++) {
        value /= step;
        scaled = true;
    }
    if (scaled && fabs(value) < 99.95)
        snprintf(words.text, sizeof(words.text), "%.*f %s", fabs(value) < 9.995 ? 2 : 1, value,
                 *unit);
    else
        snprintf(words.text, sizeof(words.text), "%.30s %s", gs_human_count(llround(value)).text,
                 *unit);
    return words;
}

struct gs_words gs_human_duration(int64_t ns)
{
    static const char *const units[] = { "ns", "µs", "ms", "s", NULL };

    return in_best_unit(ns, 1000, units);
}

struct gs_words gs_human_bytes(int64_t bytes)
{
    static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB", NULL };

    return in_best_unit(bytes, 1024, units);
}
