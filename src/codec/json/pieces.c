/* Reads an array on several threads. Each takes the next piece of the file, guesses where its first
 * item starts, and reads from there. The pieces then take turns, in order: what the one before left
 * over must lead exactly to the guess, or the piece is read again from there. A turn also numbers
 * the items, which are then handed over while other threads go on. */
#include <errno.h>
#include <pthread.h>

#include "base/file.h"
#include "codec/json/items.h"

enum {
    PIECE_BYTES = GS_JSON_READ_BYTES,
    HEADROOM = PIECE_BYTES / 4, /* before a piece, for what the one before left over */
};

struct piece {
    GS_WORKER_ALIGNED char *memory;
    struct gs_buffer joined; /* the text, where the leftover is too long for the headroom */
    size_t number, size;
    uint64_t end_offset;
    const char *guess;
    struct gs_json_items seam, guessed; /* the items before the guess, and from it on */
    int64_t first_index;
};

struct walk {
    struct gs_json_document *document;
    const struct gs_json_visitor *visitor;
    const struct gs_context *context;
    struct piece *pieces;
    atomic_bool is_over;

    pthread_mutex_t read_lock;
    size_t next_number;
    uint64_t next_offset;

    pthread_mutex_t turn_lock;
    pthread_cond_t turn_passed;
    size_t turn;
    /* These belong to the piece whose turn it is. */
    struct gs_buffer leftover;
    uint64_t leftover_end;
    size_t retry_size; /* a long item is tried again only once its text has doubled */
    int64_t item_count;
    enum gs_json_stop stop;
};

/* The piece has a number, and so must take its turn, even if this fails. */
static int read_piece(struct walk *walk, struct piece *piece, struct gs_error *err)
{
    struct gs_byte_stream *stream = walk->document->stream;
    char *text = piece->memory + HEADROOM;
    int rc = 0;

    piece->size = 0;
    pthread_mutex_lock(&walk->read_lock);
    piece->number = walk->next_number++;

    uint64_t offset = walk->next_offset, done = offset;

    walk->next_offset += PIECE_BYTES;
    if (stream->packing != GS_PLAIN) {
        rc = gs_stream_read(stream, text, PIECE_BYTES, &piece->size, err);
        done = stream->file_offset;
    }
    pthread_mutex_unlock(&walk->read_lock);
    if (stream->packing == GS_PLAIN) {
        ssize_t got = gs_file_read_at(stream->fd, text, PIECE_BYTES, offset);

        if (got < 0) {
            gs_error_set(err, errno, "input.unreadable", "cannot read %s", stream->path);
            rc = gs_hint(err, "Check the disk that holds it.");
        }
        piece->size = got < 0 ? 0 : (size_t)got;
    }
    piece->end_offset = offset + piece->size;
    if (piece == walk->pieces && walk->visitor->stage)
        gs_progress(walk->context, walk->visitor->stage, done, stream->file_size);
    return rc;
}

static void aim(struct gs_json_items *items, const char *at, const char *end, bool is_final)
{
    items->found.count = items->records.count = 0;
    items->at = at;
    items->end = end;
    items->is_final = is_final;
    items->is_wary = false;
}

static bool read_from_guess(const struct walk *walk, struct piece *piece)
{
    const char *text = piece->memory + HEADROOM, *end = text + piece->size;

    piece->guess = gs_json_guess_item(walk->visitor, text, end);
    aim(&piece->guessed, piece->guess, end, piece->size < PIECE_BYTES);
    aim(&piece->seam, text, end, piece->size < PIECE_BYTES);
    return gs_json_find_items(&piece->guessed, end);
}

/* Numbers the piece's items, and keeps what follows the last of them. */
static bool conclude(struct walk *walk, struct piece *piece, const struct gs_json_items *last)
{
    piece->first_index = walk->item_count;
    walk->item_count += (int64_t)(piece->seam.found.count + piece->guessed.found.count);
    walk->stop = last->stop;
    if (last->is_final || last->stop == GS_JSON_STOP_AFTER_ARRAY)
        walk->is_over = true;
    gs_buffer_clear(&walk->leftover);
    gs_buffer_add(&walk->leftover, last->at, (size_t)(last->end - last->at));
    walk->retry_size = 2 * walk->leftover.size;
    return !walk->leftover.failed;
}

/* The piece takes over the leftover, and reads it with no guess. */
static bool read_leftover(struct walk *walk, struct piece *piece, bool is_final)
{
    struct gs_buffer text = walk->leftover;
    const char *start = gs_buffer_text(&text);

    walk->leftover = piece->joined;
    piece->joined = text;
    aim(&piece->seam, start, start + text.size, is_final);
    return gs_json_find_items(&piece->seam, piece->seam.end) && conclude(walk, piece, &piece->seam);
}

static bool read_seam(struct walk *walk, struct piece *piece)
{
    char *start = piece->memory + HEADROOM - walk->leftover.size;
    struct gs_json_items *seam = &piece->seam;

    seam->at = memcpy(start, gs_buffer_text(&walk->leftover), walk->leftover.size);
    if (!gs_json_find_items(seam, piece->guess))
        return false;
    if (seam->stop == GS_JSON_STOP_BETWEEN_ITEMS && seam->at == piece->guess)
        return conclude(walk, piece, &piece->guessed);
    piece->guessed.found.count = 0;
    if (seam->stop == GS_JSON_STOP_BETWEEN_ITEMS && !gs_json_find_items(seam, seam->end))
        return false;
    return conclude(walk, piece, seam);
}

static bool take_turn(struct walk *walk, struct piece *piece)
{
    bool is_final = piece->size < PIECE_BYTES;

    if (piece->size)
        walk->leftover_end = piece->end_offset;
    if (!walk->is_over && walk->leftover.size <= HEADROOM)
        return read_seam(walk, piece);
    piece->guessed.found.count = 0;
    gs_buffer_add(&walk->leftover, piece->memory + HEADROOM, piece->size);
    if (walk->leftover.failed)
        return false;
    if (walk->is_over || (walk->leftover.size < walk->retry_size && !is_final))
        return true;
    return read_leftover(walk, piece, is_final);
}

static void await_turn(struct walk *walk, size_t number)
{
    pthread_mutex_lock(&walk->turn_lock);
    while (walk->turn != number)
        pthread_cond_wait(&walk->turn_passed, &walk->turn_lock);
    pthread_mutex_unlock(&walk->turn_lock);
}

static void pass_turn(struct walk *walk)
{
    pthread_mutex_lock(&walk->turn_lock);
    walk->turn++;
    pthread_mutex_unlock(&walk->turn_lock);
    pthread_cond_broadcast(&walk->turn_passed);
}

static int hand_over(const struct piece *piece, const struct gs_json_items *items, int64_t index,
                     struct gs_error *err)
{
    const struct gs_json_visitor *visitor = items->visitor;
    const char *record = items->records.items;

    for (size_t i = 0; i < items->found.count; i++) {
        const struct gs_json_found *found = &items->found.items[i];
        struct gs_json_item item = {
            .text = found->text,
            .index = index + (int64_t)i,
            .offset = piece->end_offset - (uint64_t)(items->end - found->text.data),
            .is_broken = found->is_broken,
            .record = record,
        };

        if (visitor->take(visitor->user, items->worker, &item, err))
            return -1;
        record += found->is_broken ? 0 : visitor->record_size;
    }
    return 0;
}

static int visit_piece(struct walk *walk, struct piece *piece, struct gs_error *err)
{
    int rc = read_piece(walk, piece, err);

    if (!rc && !read_from_guess(walk, piece))
        rc = gs_fail_memory(err);
    await_turn(walk, piece->number);
    if (!rc && !take_turn(walk, piece))
        rc = gs_fail_memory(err);
    if (rc)
        walk->is_over = true;
    pass_turn(walk);
    if (rc || hand_over(piece, &piece->seam, piece->first_index, err))
        return -1;
    return hand_over(piece, &piece->guessed, piece->first_index + (int64_t)piece->seam.found.count,
                     err);
}

static int visit_pieces(void *user, size_t task, size_t worker, struct gs_error *err)
{
    struct walk *walk = user;
    struct piece *piece = &walk->pieces[worker];
    const atomic_bool *cancelled = walk->context->cancelled;
    int rc = 0;

    (void)task;
    if (!piece->memory)
        piece->memory = malloc(HEADROOM + PIECE_BYTES);
    if (!piece->memory)
        rc = gs_fail_memory(err);
    while (!rc && !walk->is_over) {
        rc = cancelled && *cancelled ? gs_fail(err, "cancelled", "the work was cancelled")
                                     : visit_piece(walk, piece, err);
    }
    if (rc)
        walk->is_over = true;
    return rc;
}

/* Begins with the document's window. A short array ends there, and needs no threads. */
static int visit_array(struct walk *walk, struct gs_error *err)
{
    const struct gs_json_document *document = walk->document;
    struct piece *first = walk->pieces;

    for (size_t i = 0; i < walk->context->threads; i++)
        walk->pieces[i].seam = walk->pieces[i].guessed = (struct gs_json_items){ walk->visitor, i };
    first->end_offset = walk->leftover_end = walk->next_offset = document->stream->offset;
    gs_buffer_add(&walk->leftover, document->json.at,
                  (size_t)(document->json.end - document->json.at));
    if (walk->leftover.failed || !read_leftover(walk, first, document->is_drained))
        return gs_fail_memory(err);
    if (hand_over(first, &first->seam, 0, err))
        return -1;
    if (walk->is_over)
        return 0;
    if (gs_parallel_for(walk->context, NULL, walk->context->threads, visit_pieces, walk, err))
        return -1;
    return gs_stream_skip_to(document->stream, walk->leftover_end, err);
}

/* What was read beyond the array becomes the document's window. */
static void return_to_document(struct walk *walk)
{
    struct gs_json_document *document = walk->document;
    struct gs_json *json = &document->json;

    gs_buffer_free(&document->window);
    document->window = walk->leftover;
    document->ends_in_object = walk->stop == GS_JSON_STOP_AT_PARTIAL_ITEM;
    json->at = gs_buffer_text(&document->window);
    json->end = json->at + document->window.size;
    json->depth--;
    json->needs_comma = true;
    if (walk->stop != GS_JSON_STOP_AFTER_ARRAY)
        json->state = GS_JSON_CUT_OFF;
}

int gs_json_document_each(struct gs_json_document *document, const struct gs_json_visitor *visitor,
                          const struct gs_context *context, struct gs_error *err)
{
    if (!gs_json_document_array(document))
        return 0;

    struct walk walk = {
        .document = document,
        .visitor = visitor,
        .context = context,
        .pieces = gs_worker_array(context, sizeof(struct piece)),
        .read_lock = PTHREAD_MUTEX_INITIALIZER,
        .turn_lock = PTHREAD_MUTEX_INITIALIZER,
        .turn_passed = PTHREAD_COND_INITIALIZER,
    };

    if (!walk.pieces)
        return gs_fail_memory(err);

    int rc = visit_array(&walk, err);

    return_to_document(&walk);
    for (size_t i = 0; i < context->threads; i++) {
        free(walk.pieces[i].memory);
        gs_buffer_free(&walk.pieces[i].joined);
        gs_json_items_free(&walk.pieces[i].seam);
        gs_json_items_free(&walk.pieces[i].guessed);
    }
    free(walk.pieces);
    return rc;
}
