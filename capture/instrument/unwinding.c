/* Keeps the stubs out of the way of exceptions, and out of the program's own backtraces. */
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <sys/mman.h>
#include <unwind.h>

#include "instrument/hooks.h"

/* Words of an unwinder's context. Its functions cannot be asked, since a program may have a private
 * copy of them. What is read is checked before it is believed. */
enum {
    GCC_PC_PLACE = 16,
    GCC_SP = 18,
    GCC_PC = 19,
    LLVM_SP = 9,
    LLVM_PC = 18,
};

enum {
    SHORT_BACKTRACE = 260
};

_Unwind_Reason_Code gsi_personality(int version, _Unwind_Action actions, uint64_t exception_class,
                                    struct _Unwind_Exception *exception, uintptr_t *context);

/* A stub's frame is empty, and unwinders tell frames apart by their stack pointers. So while one
 * searches for a handler the true return address is put back, and its second pass meets no stub. */
_Unwind_Reason_Code gsi_personality(int version, _Unwind_Action actions, uint64_t exception_class,
                                    struct _Unwind_Exception *exception, uintptr_t *context)
{
    bool is_gcc = gsi_is_stub(context[GCC_PC]) &&
                  context[GCC_PC_PLACE] == context[GCC_SP] - sizeof(uintptr_t);
    uintptr_t stub = context[is_gcc ? GCC_PC : LLVM_PC];
    uintptr_t *slot = (uintptr_t *)context[is_gcc ? GCC_SP : LLVM_SP] - 1;

    (void)version;
    (void)exception_class;
    (void)exception;
    if (!(actions & _UA_SEARCH_PHASE) || !gsi_is_stub(stub) || *slot != stub)
        return _URC_CONTINUE_UNWIND;
    if (is_gcc) /* it has yet to step over this frame, by reading the stub's address */
        context[GCC_PC_PLACE] = (uintptr_t)&context[GCC_PC];
    *slot = *gsi_stub_word(stub);
    gsi_returned(slot);
    return _URC_CONTINUE_UNWIND;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
GSC_EXPORT int backtrace(void **addresses, int most)
{
    static int (*_Atomic real)(void **, int);
    void *nearby[SHORT_BACKTRACE], **all = nearby;
    /* This frame comes first, and every other one may be a stub's. */
    int room = most < (1 << 24) ? 2 * most + 2 : 1 << 25, count = 0, saved_errno = errno;

    if (most <= 0)
        return 0;
    if (!real)
        real = (int (*)(void **, int))dlsym(RTLD_NEXT, "backtrace");
    if (room > SHORT_BACKTRACE)
        all = mmap(NULL, room * sizeof *all, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
                   -1, 0);
    if (all == MAP_FAILED) {
        all = nearby;
        room = SHORT_BACKTRACE;
    }
    for (int found = real(all, room), i = 1; i < found && count < most; i++) {
        if (!gsi_is_stub((uintptr_t)all[i]))
            addresses[count++] = all[i];
    }
    if (all != nearby)
        munmap(all, room * sizeof *all);
    errno = saved_errno;
    return count;
}
