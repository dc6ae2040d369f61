/* The files of skills/gpuscope, which the build turns into this table. */
#ifndef GS_VERBS_SKILL_PAGES_H
#define GS_VERBS_SKILL_PAGES_H

struct gs_skill_page {
    const char *name; /* its path in the skill's folder */
    const char *text;
};

/* SKILL.md first; ends with a NULL name. */
extern const struct gs_skill_page gs_skill_pages[];

#endif
