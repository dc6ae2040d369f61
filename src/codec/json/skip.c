#include "codec/json/skip.h"

#include "codec/json/skip_loops.h"

GS_TARGET_AVX2 static void skip_string_avx2(struct gs_json *json)
{
    skip_string(json, GS_AVX2_TESTS);
}

GS_TARGET_AVX2 static void skip_brackets_avx2(struct gs_json *json)
{
    skip_brackets(json, GS_AVX2_TESTS);
}

void gs_json_skip_string(struct gs_json *json)
{
    if (gs_cpu_has_avx2())
        skip_string_avx2(json);
    else
        skip_string(json, GS_PORTABLE_TESTS);
}

void gs_json_skip_brackets(struct gs_json *json)
{
    if (gs_cpu_has_avx2())
        skip_brackets_avx2(json);
    else
        skip_brackets(json, GS_PORTABLE_TESTS);
}
