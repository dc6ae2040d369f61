/* The way of a memory request, from the compute units down to HBM, in 79 columns. */
#include <math.h>

#include "kernel/analyze/analyze.h"
#include "kernel/analyze/grid.h"

static const char *const chart[] = {
    "┌─ Compute units ─────────────────────────────────────────────────────────────┐",
    "│ Active CUs  ########   Waves/CU    ########   SALU  ########  VMEM ######## │",
    "│ All CUs     ########   Wave life   ########   SMEM  ########  LDS  ######## │",
    "│ Workgroups  ########   LDS bytes   ########   VALU  ########  GWS  ######## │",
    "│ Waves       ########   Scratch     ########   MFMA  ########  BR   ######## │",
    "│ VGPRs       ########   SGPRs       ########                                 │",
    "└─┬───────────────────┬───────────────────┬───────────────────┬───────────────┘",
    "  │ Req    ########   │ Read   ########   │ Read   ########   │ Fetch ########",
    "  │                   │ Write  ########   │                   │",
    "  ▼                   ▼ Atomic ########   ▼                   ▼",
    "┌─ LDS ───────────┐ ┌─ Vector L1 ─────┐ ┌─ Scalar L1 ─────┐ ┌─ Instr. L1 ─────┐",
    "│ Busy     #####% │ │ Hit      #####% │ │ Hit      #####% │ │ Hit      #####% │",
    "│ Latency ####### │ │ Latency ####### │ │ Latency ####### │ │ Latency ####### │",
    "└─────────────────┘ │ Coalesce #####% │ │                 │ │                 │",
    "                    │ Stall    #####% │ │                 │ │                 │",
    "                    └─┬───────────────┘ └─┬───────────────┘ └─┬───────────────┘",
    "                      │ Read   ########   │ Read   ########   │ Read  ########",
    "                      │ Write  ########   │ Write  ########   │",
    "                      ▼ Atomic ########   ▼ Atomic ########   ▼",
    "                    ┌─ L2 ────────────────────────────────────────────────────┐",
    "                    │   Read   ########   Hit            ######%              │",
    "                    │   Write  ########   Read latency  ########              │",
    "                    │   Atomic ########   Write latency ########              │",
    "                    └─┬───────────────────────────────────────────────────────┘",
    "                      │ Read   ########",
    "                      │ Write  ########",
    "                      ▼ Atomic ########",
    "                    ┌─ Fabric ────────────────┐                 ┌─ HBM ───────┐",
    "                    │ Read latency   ######## │ Read  ########  │             │",
    "                    │ Write latency  ######## ├────────────────►│             │",
    "                    │ Atomic latency ######## │ Write ########  │             │",
    "                    └─────────────────────────┘                 └─────────────┘",
};

/* What fills the runs of '#', in reading order. */
/* clang-format off */
static const char *const metrics[] = {
    "Active CUs", "Wavefront Occupancy", "SALU", "VMEM",
    "Num CUs", "Wave Life", "SMEM", "LDS",
    "Workgroups", "LDS Allocation", "VALU", "GWS",
    "Wavefronts", "Scratch Allocation", "MFMA", "BR",
    "VGPR", "SGPR",
    "LDS Req", "VL1 Rd", "sL1D Rd", "IL1 Fetch",
    "VL1 Wr",
    "VL1 Atomic",
    "LDS Util", "VL1 Hit", "sL1D Hit", "IL1 Hit",
    "LDS Latency", "VL1 Lat", "sL1D Lat", "IL1 Lat",
    "VL1 Coalesce",
    "VL1 Stall",
    "VL1_L2 Rd", "sL1D_L2 Rd", "IL1_L2 Rd",
    "VL1_L2 Wr", "sL1D_L2 Wr",
    "VL1_L2 Atomic", "sL1D_L2 Atomic",
    "L2 Rd", "L2 Hit",
    "L2 Wr", "L2 Rd Lat",
    "L2 Atomic", "L2 Wr Lat",
    "Fabric_L2 Rd",
    "Fabric_L2 Wr",
    "Fabric_L2 Atomic",
    "Fabric Rd Lat", "HBM Rd",
    "Fabric Wr Lat",
    "Fabric Atomic Lat", "HBM Wr",
};
/* clang-format on */

enum {
    CHART_WIDTH = 79
};

/* Whole while it fits, then as 123.4M. */
static void draw_value(struct gs_page *page, double value, size_t width, bool is_percent)
{
    const char *prefix = "kMGTPE";
    char text[32] = "-";

    if (!isnan(value))
        snprintf(text, sizeof(text), is_percent ? "%.0f%%" : "%.0f", value);
    for (; strlen(text) > width && *prefix; prefix++) {
        value /= 1000;
        if (fabs(value) < 999.95)
            snprintf(text, sizeof(text), is_percent ? "%.0f%c%%" : "%.1f%c", value, *prefix);
    }
    gs_sink_spaces(&page->out, width - gs_min_size(strlen(text), width));
    gs_display_style(&page->out, page->terminal, GS_STYLE_BOLD);
    gs_display_cut(&page->out, gs_slice_of(text), width);
    gs_display_style(&page->out, page->terminal, GS_STYLE_PLAIN);
}

bool gs_draw_memory_chart(struct gs_page *page, const struct gs_analysis *analysis,
                          const struct gs_metric_table *table)
{
    size_t next = 0;

    if (page->terminal.width < CHART_WIDTH || !gs_table_metric(table, "VL1_L2 Rd"))
        return false;
    for (size_t i = 0; i < GS_COUNT(chart); i++) {
        const char *line = chart[i];

        for (const char *mark; (mark = strchr(line, '#')) && next < GS_COUNT(metrics);) {
            const struct gs_metric *metric = gs_table_metric(table, metrics[next++]);
            size_t width = strspn(mark, "#%");

            gs_sink_add(&page->out, line, (size_t)(mark - line));
            draw_value(page, metric ? analysis->values[metric->first_cell].number : NAN, width,
                       mark[width - 1] == '%');
            line = mark + width;
        }
        gs_sink_text(&page->out, line);
        gs_sink_char(&page->out, '\n');
    }
    gs_draw_line(page, GS_STYLE_DIM, 0,
                 "Instructions and requests are per %s. Wave life and latencies are in cycles.",
                 analysis->definitions->request.normal_unit + strlen("per_"));
    return true;
}
