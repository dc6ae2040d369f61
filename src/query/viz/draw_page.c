/* What surrounds the items: title, time axis, the tracks' names, the legend and notes. */
#include <inttypes.h>

#include "base/file.h"
#include "output/display.h"
#include "output/units.h"
#include "query/viz/canvas.h"

enum {
    MARGIN_PX = 16,
    TRACKS_TOP_PX = 78,
    HEADING_PX = 24,
    TRACK_PADDING_PX = 4,
    LINE_PX = 17,
    LEAST_TICK_PX = 72,
    TEXT_PX = 11,
};

static const double text_advance_px = 6.3; /* a generous mean for the sans-serif font */

static double right_of(const struct gs_viz_canvas *canvas)
{
    return (double)(canvas->figure->request.width_px - MARGIN_PX);
}

/* The columns of text that fit from `x` to the margin. */
static size_t columns_from(const struct gs_viz_canvas *canvas, double x, double advance_px)
{
    return (size_t)fmax((right_of(canvas) - x) / advance_px, 1);
}

static void add_cut(struct gs_sink *out, const char *text, size_t columns)
{
    struct gs_sink cut = { 0 };

    gs_display_cut(&cut, gs_slice_of(text), columns);
    gs_svg_text(out, gs_sink_content(&cut));
    gs_sink_release(&cut, out);
}

/* "NVIDIA H100, rank 1, process 4711 (python)". */
static const char *describe_place(const struct gs_query *query, const struct gs_viz_track *track)
{
    const struct gs_trace *trace = query->trace;
    const struct gs_process *process = &trace->processes.items[track->process];
    const char *program = gs_trace_string(trace, process->name);
    const char *model = track->device == GS_NONE
                            ? NULL
                            : gs_trace_string(trace, trace->devices.items[track->device].name);
    struct gs_buffer text = { 0 };

    if (model)
        gs_buffer_printf(&text, "%s, ", model);
    if (process->rank != GS_NONE)
        gs_buffer_printf(&text, "rank %" PRId64 ", ", process->rank);
    if (process->pid != GS_NONE)
        gs_buffer_printf(&text, "process %" PRId64, process->pid);
    else
        gs_buffer_add_text(&text, "unknown process");
    if (program && *program)
        gs_buffer_printf(&text, " (%s)", gs_base_name(program));
    return gs_buffer_finish(&text, query->arena);
}

static void draw_heading(struct gs_viz_canvas *canvas, const struct gs_viz_track *track,
                         const char *name)
{
    canvas->y += 4;
    gs_svg_format(canvas->out,
                  "<rect x=\"%f\" y=\"%f\" width=\"%f\" height=\"20\" fill=\"#eef1f4\"/>\n"
                  "<text x=\"%f\" y=\"%f\" font-size=\"12\" font-weight=\"bold\">%s</text>\n"
                  "<text x=\"%f\" y=\"%f\" fill=\"" GS_VIZ_FAINT_INK "\">",
                  (double)MARGIN_PX, canvas->y, right_of(canvas) - MARGIN_PX, MARGIN_PX + 6.0,
                  canvas->y + 14, name, (double)GS_VIZ_LEFT_PX, canvas->y + 14);
    add_cut(canvas->out, describe_place(canvas->figure->query, track),
            columns_from(canvas, GS_VIZ_LEFT_PX, text_advance_px));
    gs_sink_text(canvas->out, "</text>\n");
    canvas->y += HEADING_PX - 4;
}

/* It reads 0% and 100% only when that is exact. */
static struct gs_words percent_of(int64_t part, int64_t whole)
{
    struct gs_words words;
    double percent = 100 * (double)part / (double)gs_max(whole, 1);

    if (part == 0 || part == whole)
        snprintf(words.text, sizeof(words.text), "%.0f%%", percent);
    else if (percent < 0.1 || percent > 99.9)
        snprintf(words.text, sizeof(words.text), "%s", percent < 1 ? "<0.1%" : ">99.9%");
    else
        snprintf(words.text, sizeof(words.text), "%.1f%%", percent);
    return words;
}

static void draw_track(struct gs_viz_canvas *canvas, const struct gs_viz_track *track)
{
    struct gs_span window = canvas->figure->window;

    canvas->y += TRACK_PADDING_PX;

    double height = gs_viz_draw_items(canvas, track), baseline = canvas->y + height / 2 + 4;

    canvas->y += height + TRACK_PADDING_PX;
    gs_svg_format(
        canvas->out,
        "<text x=\"%f\" y=\"%f\">%s</text>\n"
        "<text class=\"busy\" x=\"%f\" y=\"%f\" text-anchor=\"end\" font-size=\"10\">%s</text>\n"
        "<path d=\"M%f %fH%f\" stroke=\"" GS_VIZ_RULE "\" stroke-width=\".6\"/>\n",
        MARGIN_PX + 16.0, baseline, track->label, right_of(canvas), baseline,
        percent_of(track->busy_ns, window.end - window.start).text, (double)MARGIN_PX, canvas->y,
        right_of(canvas));
}

static void draw_tracks(struct gs_viz_canvas *canvas)
{
    const struct gs_viz_figure *figure = canvas->figure;
    const struct gs_viz_track *before = NULL;

    for (size_t i = 0; i < figure->drawn.count; before = figure->drawn.items[i++]) {
        const struct gs_viz_track *track = figure->drawn.items[i];

        if (track->device == GS_NONE &&
            (!before || before->device != GS_NONE || before->process != track->process))
            draw_heading(canvas, track, "Host");
        gs_svg_format(canvas->out, "<g data-track-key=\"%s\" data-track-role=\"%s\">\n", track->key,
                      gs_viz_track_words[track->kind].role);
        if (track->kind == GS_VIZ_GROUP)
            draw_heading(canvas, track, track->label);
        else
            draw_track(canvas, track);
        gs_sink_text(canvas->out, "</g>\n");
    }
    if (figure->drawn.count)
        return;
    gs_svg_format(canvas->out, "<text x=\"%f\" y=\"%f\">No track to draw.</text>\n",
                  GS_VIZ_LEFT_PX + 8.0, canvas->y + 24);
    canvas->y += 40;
}

/* A time in the unit that suits `largest`, with the decimals that `step` needs, and exactly. */
static struct gs_words spell_time(int64_t ns, int64_t largest, int64_t step)
{
    static const char *const names[] = { "ns", "µs", "ms", "s" };
    struct gs_words words;
    char fraction[24] = "";
    int64_t unit = 1, size = ns < 0 ? -ns : ns;
    size_t name = 0, length = 0;

    for (; name + 1 < GS_COUNT(names) && largest / unit >= 1000; name++)
        unit *= 1000;
    for (int64_t place = unit; step % place; place /= 10) {
        if (!length)
            fraction[length++] = '.';
        fraction[length++] = (char)('0' + size % place / (place / 10));
    }
    snprintf(words.text, sizeof(words.text), "%s%" PRId64 "%.10s %s", ns < 0 ? "-" : "",
             size / unit, fraction, names[name]);
    return words;
}

/* The window as --from and --to would give it. */
static struct gs_span offsets_of(const struct gs_viz_figure *figure)
{
    int64_t origin = gs_or(figure->query->span.start, 0);

    return (struct gs_span){ figure->window.start - origin, figure->window.end - origin };
}

/* The least of 1, 2, 5, 10, 20... that leaves room for the labels. */
static int64_t tick_step(const struct gs_viz_canvas *canvas, int64_t largest)
{
    static const int64_t factors[] = { 1, 2, 5 };
    int64_t step = 1;

    for (int64_t decade = 1; decade < INT64_MAX / 100; decade *= 10) {
        for (size_t i = 0; i < GS_COUNT(factors); i++) {
            step = decade * factors[i];

            double label_px =
                (double)strlen(spell_time(largest, largest, step).text) * text_advance_px;

            if ((double)step * canvas->px_per_ns >= fmax(LEAST_TICK_PX, label_px + 16))
                return step;
        }
    }
    return step;
}

/* Its labels are above and below the tracks, which end at `bottom`. */
static void draw_axis(const struct gs_viz_canvas *canvas, double bottom)
{
    struct gs_span offsets = offsets_of(canvas->figure);
    int64_t largest = gs_max(-offsets.start, offsets.end), step = tick_step(canvas, largest);
    int64_t first = offsets.start / step + (offsets.start % step > 0);
    double top = TRACKS_TOP_PX, end = gs_viz_x(canvas, canvas->figure->window.end);

    gs_sink_text(canvas->out, "<g class=\"axis\" text-anchor=\"middle\" font-size=\"10\" "
                              "fill=\"" GS_VIZ_FAINT_INK "\">\n");
    for (int64_t tick = first; tick <= offsets.end / step - (offsets.end % step < 0); tick++) {
        double x = GS_VIZ_LEFT_PX + (double)(tick * step - offsets.start) * canvas->px_per_ns;
        struct gs_words label = spell_time(tick * step, largest, step);

        gs_svg_format(canvas->out,
                      "<path d=\"M%f %fV%f\" stroke=\"" GS_VIZ_RULE "\"/>"
                      "<path d=\"M%f %fv-4M%f %fv4\" stroke=\"" GS_VIZ_FAINT_INK "\"/>"
                      "<text x=\"%f\" y=\"%f\">%s</text><text x=\"%f\" y=\"%f\">%s</text>\n",
                      x, top, bottom, x, top, x, bottom, x, top - 8, label.text, x, bottom + 16,
                      label.text);
    }
    gs_svg_format(canvas->out,
                  "<path d=\"M%f %fH%fM%f %fH%f\" stroke=\"" GS_VIZ_FAINT_INK "\"/>\n"
                  "<text x=\"%f\" y=\"%f\" text-anchor=\"start\">Time since start</text>\n"
                  "<text x=\"%f\" y=\"%f\" text-anchor=\"end\">busy</text>\n</g>\n",
                  (double)GS_VIZ_LEFT_PX, top, end, (double)GS_VIZ_LEFT_PX, bottom, end,
                  (double)MARGIN_PX, bottom + 16, right_of(canvas), top + 2);
}

static void draw_swatch(const struct gs_viz_canvas *canvas, double x, const char *color)
{
    gs_svg_format(canvas->out,
                  "<rect x=\"%f\" y=\"%f\" width=\"14\" height=\"10\" fill=\"%s\" stroke=\"#000\" "
                  "stroke-opacity=\".3\" stroke-width=\".6\"/>",
                  x, canvas->y - 9, color);
}

static void draw_kinds(struct gs_viz_canvas *canvas)
{
    static const char *const names[GS_VIZ_GAP + 1] = {
        [GS_KERNEL] = "kernel",      [GS_MEMCPY] = "copy",   [GS_MEMSET] = "memset",
        [GS_GRAPH] = "graph replay", [GS_CALL] = "API call", [GS_RANGE] = "range or operator",
        [GS_VIZ_GAP] = "GPU idle",
    };
    double x = MARGIN_PX;

    for (int kind = 0; kind <= GS_VIZ_GAP; kind++) {
        if (!(canvas->kinds & GS_KIND(kind)))
            continue;

        double width = 42 + (double)strlen(names[kind]) * text_advance_px;

        if (x + width > right_of(canvas)) {
            x = MARGIN_PX;
            canvas->y += LINE_PX;
        }
        draw_swatch(canvas, x, gs_viz_kind_color(kind));
        gs_svg_format(canvas->out, "<text x=\"%f\" y=\"%f\">%s</text>\n", x + 20, canvas->y,
                      names[kind]);
        x += width;
    }
    canvas->y += canvas->kinds ? LINE_PX + 2 : 0;
}

static const char *describe_score(const struct gs_viz_highlight *highlight, struct gs_arena *arena)
{
    struct gs_words total = gs_human_duration(highlight->total_duration_ns),
                    count = gs_human_count(highlight->instance_count),
                    share = percent_of(highlight->score, gs_or(highlight->score_total, 0));

    if (highlight->row_id)
        return gs_arena_printf(arena, "%s, %s", total.text, highlight->row_id);
    if (highlight->score_total == GS_NONE)
        return gs_arena_printf(arena, "longest %s, %s×",
                               gs_human_duration(highlight->max_duration_ns).text, count.text);
    if (strcmp(highlight->metric, "instance_count") == 0)
        return gs_arena_printf(arena, "%s× (%s of kernels), %s", count.text, share.text,
                               total.text);
    return gs_arena_printf(arena, "%s (%s of kernel time), %s×", total.text, share.text,
                           count.text);
}

static void draw_highlights(struct gs_viz_canvas *canvas)
{
    const struct gs_viz_figure *figure = canvas->figure;
    double name_x = MARGIN_PX + 20;

    for (size_t i = 0; i < figure->highlights.count; i++) {
        const char *score = describe_score(&figure->highlights.items[i], figure->query->arena);

        name_x = fmax(name_x, MARGIN_PX + 44 + (double)gs_display_width(gs_slice_of(score)) * 6);
    }
    for (size_t i = 0; i < figure->highlights.count; i++) {
        const struct gs_viz_highlight *highlight = &figure->highlights.items[i];

        gs_svg_format(canvas->out, "<g class=\"highlight-legend-item\" data-highlight-key=\"%s\">",
                      highlight->key);
        draw_swatch(canvas, MARGIN_PX, highlight->color);
        gs_svg_format(canvas->out,
                      "<text x=\"%f\" y=\"%f\">%f. %s</text>"
                      "<text x=\"%f\" y=\"%f\" font-size=\"10\" " GS_VIZ_NAME_FONT ">",
                      MARGIN_PX + 20.0, canvas->y, (double)highlight->rank,
                      describe_score(highlight, figure->query->arena), name_x, canvas->y);
        gs_svg_symbol(canvas->out, gs_slice_of(highlight->full_name),
                      columns_from(canvas, name_x, 10 * GS_VIZ_NAME_ADVANCE));
        gs_sink_text(canvas->out, "</text></g>\n");
        canvas->y += LINE_PX;
    }
}

static void draw_note(struct gs_viz_canvas *canvas, const char *note)
{
    struct gs_sink wrapped = { 0 };
    struct gs_slice lines, line;

    gs_display_wrap(&wrapped, gs_slice_of(note ? note : ""), 0,
                    columns_from(canvas, MARGIN_PX, 5.6));
    lines = gs_sink_content(&wrapped);
    while (gs_next_item(&lines, '\n', &line) && line.size) {
        gs_svg_format(canvas->out,
                      "<text class=\"note\" x=\"%f\" y=\"%f\" font-size=\"10\" "
                      "fill=\"" GS_VIZ_FAINT_INK "\">",
                      (double)MARGIN_PX, canvas->y);
        gs_svg_text(canvas->out, line);
        gs_sink_text(canvas->out, "</text>\n");
        canvas->y += 14;
    }
    gs_sink_release(&wrapped, canvas->out);
}

/* A figure travels without its answer, so it says itself what it leaves out. */
static void draw_notes(struct gs_viz_canvas *canvas)
{
    const struct gs_viz_figure *figure = canvas->figure;
    const struct gs_result *result = figure->query->result;

    if (figure->merged_count)
        draw_note(canvas, gs_arena_printf(figure->query->arena,
                                          "Events shorter than %s are merged into bins of %s. A "
                                          "bin's height is the share of its time that they cover.",
                                          gs_human_duration(figure->grain.least_bar_ns).text,
                                          gs_human_duration(figure->grain.bin_ns).text));
    for (size_t i = 0; i < result->quality.count; i++) {
        const struct gs_quality *entry = &result->quality.items[i];

        if (gs_starts_with(entry->code, "figure-") || strcmp(entry->severity, "warn") == 0)
            draw_note(canvas, entry->message);
    }
}

static const char *title_of(const struct gs_query *query)
{
    struct gs_slice name = gs_viz_input_name(query->call->inputs[0]);
    size_t more = query->call->input_count - 1;

    return gs_arena_printf(query->arena, "Timeline of %.*s%s", (int)name.size, name.data,
                           more ? gs_arena_printf(query->arena, " and %zu more", more) : "");
}

static void draw_title(const struct gs_viz_canvas *canvas, const char *title)
{
    const struct gs_viz_figure *figure = canvas->figure;
    struct gs_span offsets = offsets_of(figure);
    struct gs_words length = gs_human_duration(offsets.end - offsets.start);

    gs_svg_format(canvas->out, "<text x=\"%f\" y=\"28\" font-size=\"16\" font-weight=\"bold\">",
                  (double)MARGIN_PX);
    add_cut(canvas->out, title, columns_from(canvas, MARGIN_PX, 10));
    gs_svg_format(canvas->out, "</text>\n<text x=\"%f\" y=\"46\" fill=\"" GS_VIZ_FAINT_INK "\">",
                  (double)MARGIN_PX);
    if (figure->filter.has_window)
        gs_svg_format(canvas->out, "%s, from %s to %s", length.text,
                      spell_time(offsets.start, llabs(offsets.start), offsets.start).text,
                      spell_time(offsets.end, llabs(offsets.end), offsets.end).text);
    else if (figure->query->span.start != GS_NONE)
        gs_svg_format(canvas->out, "The whole trace, %s",
                      gs_human_duration(figure->query->result->span_ns).text);
    gs_sink_text(canvas->out, "</text>\n");
}

void gs_viz_draw(struct gs_viz_figure *figure, struct gs_sink *out)
{
    /* The page's height and the grid, which come first, depend on the body. */
    struct gs_sink body = { 0 };
    struct gs_viz_canvas canvas = { figure, &body, gs_viz_px_per_ns(figure), TRACKS_TOP_PX };
    const char *title = title_of(figure->query);
    double width = (double)figure->request.width_px, bottom;

    draw_tracks(&canvas);
    bottom = canvas.y;
    canvas.y += 44;
    draw_kinds(&canvas);
    draw_highlights(&canvas);
    draw_notes(&canvas);
    canvas.out = out;
    gs_svg_format(out,
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%f\" height=\"%f\" "
                  "viewBox=\"0 0 %f %f\" role=\"img\" aria-label=\"%s\" font-size=\"%f\" "
                  "font-family=\"Helvetica,Arial,'Liberation Sans',sans-serif\" "
                  "fill=\"" GS_VIZ_INK "\">\n<rect width=\"%f\" height=\"%f\" fill=\"#fff\"/>\n",
                  width, canvas.y, width, canvas.y, title, (double)TEXT_PX, width, canvas.y);
    draw_title(&canvas, title);
    if (figure->filter.has_window || figure->query->span.start != GS_NONE)
        draw_axis(&canvas, bottom);
    gs_sink_add(out, gs_sink_content(&body).data, body.size);
    gs_sink_release(&body, out);
    gs_sink_text(out, "</svg>\n");
}
