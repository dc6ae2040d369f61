#include "import/remarks.h"

const struct gs_remark_type gs_remark_cut_off = {
    "cut-off", GS_DAMAGE,
    .rest = "The file is cut off. Answers cover only the records that are whole."
};
const struct gs_remark_type gs_remark_malformed = {
    "malformed-records", GS_DAMAGE, "record is", "records are",
    "malformed. Left out of every count and total."
};
const struct gs_remark_type gs_remark_repaired = {
    "repaired-records", GS_WARNING, "record is", "records are",
    "not valid in the file's format. Read as was most likely meant."
};
const struct gs_remark_type gs_remark_stray_end = { "stray-ends", GS_WARNING, "end has",
                                                    "ends have",
                                                    "no beginning in the trace. Left out." };
const struct gs_remark_type gs_remark_unmodelled = {
    "unmodelled-records", GS_INFO, "record is", "records are",
    "of a sort that gpuscope does not read. Left out."
};
const struct gs_remark_type gs_remark_agent_numbers = {
    "agent-numbers", GS_INFO,
    .rest = "The trace does not list its agents, so devices keep the profiler's agent numbers, "
            "which count CPUs too."
};
const struct gs_remark_type gs_remark_flat_grids = {
    "flat-grids", GS_INFO,
    .rest =
        "The trace has only the total size of each grid and block. It is shown as x, with y and "
        "z as 1."
};
const struct gs_remark_type gs_remark_several_machines = {
    "mixed-clocks", GS_WARNING,
    .rest = "The file holds processes of several machines, each on its own clock. Durations are "
            "right, but times and spans cannot be compared between machines."
};

void gs_remark_on_stream(struct gs_builder *builder, const struct gs_byte_stream *stream)
{
    static const struct gs_remark_type corrupt = {
        "damaged-compression", GS_DAMAGE,
        .rest = "The compressed data is corrupt. Answers cover what came before the fault showed, "
                "and some of that may be wrong."
    };

    gs_builder_remark(builder, &gs_remark_cut_off, GS_KIND_COUNT, stream->is_cut_off, 0, NULL);
    gs_builder_remark(builder, &corrupt, GS_KIND_COUNT, stream->is_damaged, 0, NULL);
}
