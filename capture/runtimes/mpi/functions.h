/* The MPI functions that are recorded: X(name, sort, letters). COUNTED ones have a twin, NAME_c,
 * whose counts have 64 bits. There is a letter for each argument up to the last that matters:
 *
 *   n t   a count and its type, of what is sent or else of the call
 *   N T   the same, of what is received
 *   v V   an array of counts, one for each rank, in place of n or N
 *   w W   an array of types, in place of t or T
 *   b B   the buffer that is sent or received, which may be MPI_IN_PLACE
 *   p g   the peer or root, and the tag
 *   C     the communicator          O   where a new one goes, or the one to be freed
 *   r     where a request goes      m M  where a matched message goes, or comes from
 *   s     where a status goes       S   where a status for each request goes
 *   R l   requests and their number f   where a flag of success goes
 *   i     where an index goes       k K  where the number of indices goes, and they do
 */
#ifndef GS_CAPTURE_RUNTIMES_MPI_FUNCTIONS_H
#define GS_CAPTURE_RUNTIMES_MPI_FUNCTIONS_H

enum gsm_sort {
    GSM_PLAIN,
    GSM_INIT,
    GSM_FINALIZE,
    GSM_SEND,
    GSM_RECEIVE,
    GSM_EXCHANGE,
    GSM_PROBE,
    /* Collectives, by what their bytes are. */
    GSM_ONE_BLOCK,     /* n of t */
    GSM_GATHER,        /* the rank's own block, as sent */
    GSM_SCATTER,       /* the rank's own block, as received */
    GSM_BLOCK_FOR_ALL, /* the blocks for all ranks */
    /* On requests. */
    GSM_START,
    GSM_COMPLETE,
    GSM_FREE_REQUEST,
    /* On communicators. */
    GSM_DUPLICATE,
    GSM_DERIVE,   /* called by all of the parent's ranks */
    GSM_ASSEMBLE, /* called by the new one's members alone */
    GSM_FREE_COMMUNICATOR,

    GSM_PERSISTENT = 0x100, /* added to the sort of a call that only prepares a request */
};

/* clang-format off */
#define GSM_SEND_MODE(COUNTED, blocking, immediate) \
    COUNTED(blocking, GSM_SEND, "-ntpgC") \
    COUNTED(immediate, GSM_SEND, "-ntpgCr") \
    COUNTED(blocking##_init, GSM_SEND | GSM_PERSISTENT, "-ntpgCr")

#define GSM_COLLECTIVE(COUNTED, blocking, immediate, sort, letters) \
    COUNTED(blocking, sort, letters) \
    COUNTED(immediate, sort, letters "r") \
    COUNTED(blocking##_init, (sort) | GSM_PERSISTENT, letters "-r")

#define GSM_FUNCTIONS(X, COUNTED) \
    X(Init, GSM_INIT, "") \
    X(Init_thread, GSM_INIT, "") \
    X(Finalize, GSM_FINALIZE, "") \
    X(Abort, GSM_FINALIZE, "") \
    GSM_SEND_MODE(COUNTED, Send, Isend) \
    GSM_SEND_MODE(COUNTED, Bsend, Ibsend) \
    GSM_SEND_MODE(COUNTED, Ssend, Issend) \
    GSM_SEND_MODE(COUNTED, Rsend, Irsend) \
    COUNTED(Recv, GSM_RECEIVE, "---pgCs") \
    COUNTED(Irecv, GSM_RECEIVE, "---pgCr") \
    COUNTED(Recv_init, GSM_RECEIVE | GSM_PERSISTENT, "---pgCr") \
    COUNTED(Mrecv, GSM_RECEIVE, "---Ms") \
    COUNTED(Imrecv, GSM_RECEIVE, "---Mr") \
    COUNTED(Sendrecv, GSM_EXCHANGE, "-ntpg-----Cs") \
    COUNTED(Sendrecv_replace, GSM_EXCHANGE, "-ntpg--Cs") \
    COUNTED(Isendrecv, GSM_SEND, "-ntpg-----Cr") \
    COUNTED(Isendrecv_replace, GSM_SEND, "-ntpg--Cr") \
    X(Probe, GSM_PROBE, "--Cs") \
    X(Iprobe, GSM_PROBE, "--Cfs") \
    X(Mprobe, GSM_PROBE, "--Cms") \
    X(Improbe, GSM_PROBE, "--Cfms") \
    X(Start, GSM_START, "R") \
    X(Startall, GSM_START, "lR") \
    X(Wait, GSM_COMPLETE, "Rs") \
    X(Waitall, GSM_COMPLETE, "lRS") \
    X(Waitany, GSM_COMPLETE, "lRis") \
    X(Waitsome, GSM_COMPLETE, "lRkKS") \
    X(Test, GSM_COMPLETE, "Rfs") \
    X(Testall, GSM_COMPLETE, "lRfS") \
    X(Testany, GSM_COMPLETE, "lRifs") \
    X(Testsome, GSM_COMPLETE, "lRkKS") \
    X(Request_free, GSM_FREE_REQUEST, "R") \
    X(Cancel, GSM_PLAIN, "") \
    GSM_COLLECTIVE(X, Barrier, Ibarrier, GSM_PLAIN, "C") \
    GSM_COLLECTIVE(COUNTED, Bcast, Ibcast, GSM_ONE_BLOCK, "-ntpC") \
    GSM_COLLECTIVE(COUNTED, Reduce, Ireduce, GSM_ONE_BLOCK, "--nt-pC") \
    GSM_COLLECTIVE(COUNTED, Allreduce, Iallreduce, GSM_ONE_BLOCK, "--nt-C") \
    GSM_COLLECTIVE(COUNTED, Scan, Iscan, GSM_ONE_BLOCK, "--nt-C") \
    GSM_COLLECTIVE(COUNTED, Exscan, Iexscan, GSM_ONE_BLOCK, "--nt-C") \
    GSM_COLLECTIVE(COUNTED, Gather, Igather, GSM_GATHER, "bnt-NTpC") \
    GSM_COLLECTIVE(COUNTED, Gatherv, Igatherv, GSM_GATHER, "bnt-V-TpC") \
    GSM_COLLECTIVE(COUNTED, Allgather, Iallgather, GSM_GATHER, "bnt-NTC") \
    GSM_COLLECTIVE(COUNTED, Allgatherv, Iallgatherv, GSM_GATHER, "bnt-V-TC") \
    GSM_COLLECTIVE(COUNTED, Scatter, Iscatter, GSM_SCATTER, "-ntBNTpC") \
    GSM_COLLECTIVE(COUNTED, Scatterv, Iscatterv, GSM_SCATTER, "-v-tBNTpC") \
    GSM_COLLECTIVE(COUNTED, Alltoall, Ialltoall, GSM_BLOCK_FOR_ALL, "bnt-NTC") \
    GSM_COLLECTIVE(COUNTED, Alltoallv, Ialltoallv, GSM_BLOCK_FOR_ALL, "bv-t-V-TC") \
    GSM_COLLECTIVE(COUNTED, Alltoallw, Ialltoallw, GSM_BLOCK_FOR_ALL, "bv-w-V-WC") \
    GSM_COLLECTIVE(COUNTED, Reduce_scatter, Ireduce_scatter, GSM_BLOCK_FOR_ALL, "--vt-C") \
    GSM_COLLECTIVE(COUNTED, Reduce_scatter_block, Ireduce_scatter_block, GSM_BLOCK_FOR_ALL, \
                   "--nt-C") \
    GSM_COLLECTIVE(COUNTED, Neighbor_allgather, Ineighbor_allgather, GSM_ONE_BLOCK, "-nt---C") \
    GSM_COLLECTIVE(COUNTED, Neighbor_allgatherv, Ineighbor_allgatherv, GSM_ONE_BLOCK, "-nt----C") \
    GSM_COLLECTIVE(COUNTED, Neighbor_alltoall, Ineighbor_alltoall, GSM_PLAIN, "------C") \
    GSM_COLLECTIVE(COUNTED, Neighbor_alltoallv, Ineighbor_alltoallv, GSM_PLAIN, "--------C") \
    GSM_COLLECTIVE(COUNTED, Neighbor_alltoallw, Ineighbor_alltoallw, GSM_PLAIN, "--------C") \
    X(Comm_dup, GSM_DUPLICATE, "CO") \
    X(Comm_dup_with_info, GSM_DUPLICATE, "C-O") \
    X(Comm_idup, GSM_DUPLICATE, "COr") \
    X(Comm_idup_with_info, GSM_DUPLICATE, "C-Or") \
    X(Comm_split, GSM_DERIVE, "C--O") \
    X(Comm_split_type, GSM_DERIVE, "C---O") \
    X(Comm_create, GSM_DERIVE, "C-O") \
    X(Cart_create, GSM_DERIVE, "C----O") \
    X(Cart_sub, GSM_DERIVE, "C-O") \
    X(Graph_create, GSM_DERIVE, "C----O") \
    X(Dist_graph_create, GSM_DERIVE, "C-------O") \
    X(Dist_graph_create_adjacent, GSM_DERIVE, "C--------O") \
    X(Intercomm_merge, GSM_DERIVE, "C-O") \
    X(Comm_create_group, GSM_ASSEMBLE, "---O") \
    X(Intercomm_create, GSM_ASSEMBLE, "-----O") \
    X(Comm_free, GSM_FREE_COMMUNICATOR, "O") \
    X(Comm_disconnect, GSM_FREE_COMMUNICATOR, "O") \
    COUNTED(Put, GSM_ONE_BLOCK, "-nt") \
    COUNTED(Get, GSM_ONE_BLOCK, "-nt") \
    COUNTED(Accumulate, GSM_ONE_BLOCK, "-nt") \
    COUNTED(Win_create, GSM_PLAIN, "----C") \
    COUNTED(Win_allocate, GSM_PLAIN, "---C") \
    X(Win_free, GSM_PLAIN, "") \
    X(Win_fence, GSM_PLAIN, "") \
    X(Win_start, GSM_PLAIN, "") \
    X(Win_complete, GSM_PLAIN, "") \
    X(Win_wait, GSM_PLAIN, "") \
    X(Win_lock, GSM_PLAIN, "") \
    X(Win_unlock, GSM_PLAIN, "") \
    X(Win_unlock_all, GSM_PLAIN, "") \
    X(Win_flush, GSM_PLAIN, "") \
    X(Win_flush_all, GSM_PLAIN, "") \
    X(File_open, GSM_PLAIN, "C") \
    X(File_close, GSM_PLAIN, "") \
    X(File_sync, GSM_PLAIN, "") \
    X(File_set_view, GSM_PLAIN, "") \
    COUNTED(File_read, GSM_ONE_BLOCK, "--nt") \
    COUNTED(File_read_all, GSM_ONE_BLOCK, "--nt") \
    COUNTED(File_read_at, GSM_ONE_BLOCK, "---nt") \
    COUNTED(File_read_at_all, GSM_ONE_BLOCK, "---nt") \
    COUNTED(File_write, GSM_ONE_BLOCK, "--nt") \
    COUNTED(File_write_all, GSM_ONE_BLOCK, "--nt") \
    COUNTED(File_write_at, GSM_ONE_BLOCK, "---nt") \
    COUNTED(File_write_at_all, GSM_ONE_BLOCK, "---nt")
/* clang-format on */

#endif
