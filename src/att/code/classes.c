/* Which tokens an instruction sends, told by its mnemonic. */
#include "att/code/listing.h"
#include "base/text.h"

#define BIT(category) (1U << GS_ATT_##category)
#define WAITS (BIT(IMMED) | BIT(MSG))
/* From gfx10 on, an instruction that is skipped for want of active lanes reads as an IMMED. */
#define SKIPPABLE(bits)           \
    {                             \
        bits, (bits) | BIT(IMMED) \
    }
#define ALWAYS(bits) \
    {                \
        bits, bits   \
    }

struct family {
    const char *prefixes; /* separated by spaces */
    uint16_t categories[2];
    uint8_t role;
};

/* The first that matches counts. */
static const struct family families[] = {
    { "v_mfma_scale_", SKIPPABLE(BIT(VALU)), GS_ATT_ROLE_SCALED_MATRIX },
    { "v_", SKIPPABLE(BIT(VALU)) },
    { "s_branch s_cbranch", ALWAYS(BIT(JUMP) | BIT(NEXT)), GS_ATT_ROLE_BRANCH },
    { "s_delay s_wait_alu s_wait_dep s_waitcnt_depctr s_set_vgpr buffer_nop", ALWAYS(0),
      GS_ATT_ROLE_SILENT },
    { "s_setprio_inc", ALWAYS(BIT(SALU)) },
    { "s_endpgm", ALWAYS(WAITS), GS_ATT_ROLE_END },
    { "s_barrier_wait", ALWAYS(WAITS), GS_ATT_ROLE_BARRIER_WAIT },
    { "s_barrier_", ALWAYS(WAITS) },
    { "s_barrier", ALWAYS(WAITS), GS_ATT_ROLE_BARRIER },
    { "s_wait s_nop s_sleep s_wakeup s_sendmsg s_setprio s_clause s_trap s_ttrace s_set_inst "
      "s_inst_prefetch s_icache_inv s_sethalt s_setkill s_setvskip s_version s_monitor",
      ALWAYS(WAITS) },
    { "s_dcache_inv", ALWAYS(WAITS | BIT(SMEM)) },
    { "s_load s_store s_buffer s_atomic s_atc s_scratch s_dcache s_prefetch s_memrealtime "
      "s_memtime",
      SKIPPABLE(BIT(SMEM)) },
    { "s_", ALWAYS(BIT(SALU)) },
    { "image_bvh", SKIPPABLE(BIT(BVH)) },
    { "ds_bvh", SKIPPABLE(BIT(BVH) | BIT(LDS)) },
    { "buffer_ tbuffer_ global_ scratch_ image_ tensor_ cluster_",
      SKIPPABLE(BIT(VMEM) | BIT(FLAT)) },
    { "flat_", SKIPPABLE(BIT(FLAT)) },
    { "ds_ lds_", SKIPPABLE(BIT(LDS)) },
};

static bool has_prefix(const char *text, const char *prefixes)
{
    for (size_t size; *prefixes; prefixes += size + (prefixes[size] == ' ')) {
        size = strcspn(prefixes, " ");
        if (strncmp(text, prefixes, size) == 0)
            return true;
    }
    return false;
}

struct gs_att_step gs_att_classify(const char *text)
{
    struct gs_slice mnemonic = { text, strcspn(text, " ") };

    for (const struct family *family = families; family < families + GS_COUNT(families); family++) {
        if (!has_prefix(text, family->prefixes))
            continue;
        return (struct gs_att_step){
            .categories = { family->categories[0], family->categories[1] },
            .role = family->role,
            .is_certain =
                family->role == GS_ATT_ROLE_BRANCH || gs_starts_with(text, "s_waitcnt") ||
                (gs_slice_contains(mnemonic, "_load") && !gs_slice_contains(mnemonic, "scratch")),
        };
    }
    return (struct gs_att_step){ .role = GS_ATT_ROLE_SILENT };
}
