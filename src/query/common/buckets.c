#include "query/common/buckets.h"

#include "base/text.h"

int gs_buckets_parse(const struct gs_query *query, struct gs_buckets *buckets, struct gs_error *err)
{
    const char *text = gs_call_text(query->call, "bucket");

    buckets->width = GS_NONE;
    if (!text)
        return 0;

    bool is_time =
        gs_parse_time(gs_slice_of(text), &buckets->width) && buckets->width <= GS_LONGEST_EVENT;

    if (is_time && buckets->width > 0)
        return 0;
    gs_error_set(err, 0,
                 is_time ? "nsys.query.metrics-bucket-too-small"
                         : "nsys.command.metrics-invalid-bucket",
                 "--bucket '%s' is not a length between 1 ns and 100 days", text);
    return gs_hint(err, "Write a length such as 10ms. The units are ns, us, ms and s.");
}

int gs_buckets_refuse(struct gs_error *err)
{
    gs_error_set(err, 0, "nsys.query.metrics-bucket-too-small",
                 "the answer would have over %d buckets of this width", GS_MOST_BUCKETS);
    return gs_hint(err, "Give a wider --bucket, or a window with --from and --to.");
}
