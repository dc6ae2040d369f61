#include "record/child.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "record/descriptors.h"

enum {
    STATUS_OF_SIGNAL = 128,
    WITNESS_DELAY_NS = 5000000,
};

/* All but those that are about the launcher itself, and those that the terminal sends to both when
 * a job in the background uses it. */
static void choose_signals(sigset_t *set)
{
    static const int kept[] = { SIGILL,  SIGTRAP, SIGBUS,  SIGFPE,  SIGSEGV, SIGSYS,
                                SIGPIPE, SIGXFSZ, SIGTTIN, SIGTTOU, SIGCONT, SIGPROF };

    sigfillset(set);
    for (size_t i = 0; i < GS_COUNT(kept); i++)
        sigdelset(set, kept[i]);
}

/* A signal to the whole group or job reaches the program by itself, and must not do so twice. The
 * launcher tells by a process that only sits beside it, with its signals blocked. It is another
 * program, so that `pkill gpuscope` does not find it. */
static void start_witness(struct gs_child *child)
{
    int ends[2];

    child->witness = -1;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    child->witness = fork();
    if (child->witness == 0) {
        sigset_t all;

        sigfillset(&all);
        sigprocmask(SIG_SETMASK, &all, NULL);
        dup2(ends[0], STDIN_FILENO);
        fcntl(STDIN_FILENO, F_SETFD, 0);
        dup2(STDIN_FILENO, STDOUT_FILENO);
        dup2(STDIN_FILENO, STDERR_FILENO);
        execle("/bin/cat", "cat", NULL, (char *[]){ NULL });
        _exit(0);
    }
    close(ends[0]);
    child->witness_fd = ends[1];
}

static void stop_witness(struct gs_child *child)
{
    if (child->witness > 0) {
        kill(child->witness, SIGKILL);
        waitpid(child->witness, NULL, 0);
    }
    if (child->witness_fd >= 0)
        close(child->witness_fd);
    child->witness = child->witness_fd = -1;
}

/* A bit for each signal that waits for the witness. */
static uint64_t ask_witness(const struct gs_child *child)
{
    char path[64], line[256];
    uint64_t pending = 0;

    nanosleep(&(struct timespec){ 0, WITNESS_DELAY_NS }, NULL); /* the sender may be on its way */
    snprintf(path, sizeof(path), "/proc/%d/status", (int)child->witness);

    FILE *file = fopen(path, "re");

    while (file && fgets(line, sizeof(line), file)) {
        if (gs_starts_with(line, "ShdPnd:"))
            pending = strtoull(line + strlen("ShdPnd:"), NULL, 16);
    }
    if (file)
        fclose(file);
    return pending;
}

static bool has_reached_program(struct gs_child *child, const struct signalfd_siginfo *signal)
{
    uint64_t bit = UINT64_C(1) << (signal->ssi_signo - 1);

    if (child->witness <= 0)
        return signal->ssi_code == SI_KERNEL;
    if (!(child->witnessed & bit))
        child->witnessed |= ask_witness(child);

    bool was_shared = child->witnessed & bit;

    if (child->witnessed) { /* only a new one has nothing waiting */
        stop_witness(child);
        start_witness(child);
    }
    child->witnessed &= ~bit;
    return was_shared && getpgid(child->pid) == getpgrp();
}

/* Returns when the launcher is continued. */
static void suspend_launcher(void)
{
    sigset_t stop;

    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    raise(SIGTSTP);
    sigprocmask(SIG_UNBLOCK, &stop, NULL);
    sigprocmask(SIG_BLOCK, &stop, NULL);
}

static void stop_with_program(struct gs_child *child, int terminal, pid_t foreground)
{
    siginfo_t continued = { 0 };

    child->is_asked_to_stop = false;
    suspend_launcher();
    if (foreground == getpgid(child->pid) && tcgetpgrp(terminal) == getpgrp())
        tcsetpgrp(terminal, foreground);
    waitid(P_PID, (id_t)child->pid, &continued, WCONTINUED | WNOHANG);
    if (!continued.si_pid)
        kill(child->pid, SIGCONT);
}

/* The shell sees only the launcher, which so stops when the program has: not before, since that may
 * first restore the terminal, and not if it declines. A SIGSTOP is taken for another's, who will
 * continue the program alone; unless that has taken the terminal, as a shell does. */
static void follow_stop(struct gs_child *child, int number)
{
    int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    pid_t foreground = tcgetpgrp(terminal);

    if (child->is_asked_to_stop || (foreground > 0 && foreground == getpgid(child->pid) &&
                                    (number == SIGTSTP || foreground != getpgrp())))
        stop_with_program(child, terminal, foreground);
    if (terminal >= 0)
        close(terminal);
}

static void pass_on(struct gs_child *child, const struct signalfd_siginfo *signal)
{
    int number = (int)signal->ssi_signo;

    child->is_asked_to_stop |= number == SIGTSTP;
    if (child->status != GS_NONE && number == SIGTSTP)
        suspend_launcher();
    else if (child->status != GS_NONE)
        child->is_interrupted |= number != SIGWINCH && number != SIGURG;
    else if (has_reached_program(child, signal) || (pid_t)signal->ssi_pid == child->pid)
        return;
    else if (signal->ssi_code == SI_QUEUE)
        sigqueue(child->pid, number, (union sigval){ signal->ssi_int });
    else
        kill(child->pid, number);
}

static void reap(struct gs_child *child)
{
    pid_t pid;
    int status;

    while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0) {
        if (WIFSTOPPED(status)) {
            if (pid == child->pid)
                follow_stop(child, WSTOPSIG(status));
            continue;
        }
        if (pid == child->witness)
            child->witness = -1;
        if (pid != child->pid)
            continue;
        child->status =
            WIFSIGNALED(status) ? STATUS_OF_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
        stop_witness(child);
    }
    child->is_alone = pid < 0 && errno == ECHILD;
}

void gs_child_attend(struct gs_child *child)
{
    struct signalfd_siginfo signal;
    bool has_news = false;

    while (read(child->signal_fd, &signal, sizeof(signal)) == sizeof(signal)) {
        if ((int)signal.ssi_signo == child->own_signal)
            child->own_signal_count++;
        else if (signal.ssi_signo == SIGCHLD)
            has_news = true;
        else
            pass_on(child, &signal);
    }
    if (has_news)
        reap(child);
}

/* What would kill the program unrecorded must not leave it running with nobody to wait for it. */
static _Noreturn void become_program(const struct gs_child *child, int gate, char *const *command,
                                     char *const *variables)
{
    char go;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (read(gate, &go, 1) != 1)
        _exit(1);
    sigaction(SIGCHLD, &child->former_on_child, NULL);
    sigprocmask(SIG_SETMASK, &child->former_mask, NULL);
    execvpe(command[0], command, variables);

    int cause = errno;

    _exit(write(gate, &cause, sizeof(cause)) < 0 ? 2 : 1);
}

int gs_child_begin(struct gs_child *child, char *const *command, char *const *variables,
                   bool keeps_descriptors, struct gs_error *err)
{
    int gate[2];
    sigset_t signals;

    *child = (struct gs_child){ .status = GS_NONE, .gate_fd = -1, .witness_fd = -1 };
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) != 0)
        return gs_fail_system(err, errno, "record.cannot-run", "cannot start %s", command[0]);
    choose_signals(&signals);
    sigprocmask(SIG_BLOCK, &signals, &child->former_mask);
    sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &child->former_on_child);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    child->gate_fd = gate[0];
    child->signal_fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    child->pid = child->signal_fd < 0 ? -1 : fork();
    if (child->pid == 0) {
        close(gate[0]);
        become_program(child, gate[1], command, variables);
    }

    int cause = errno;

    close(gate[1]);
    if (child->pid < 0) {
        gs_child_end(child);
        return gs_fail_system(err, cause, "record.cannot-run", "cannot start %s", command[0]);
    }
    if (!keeps_descriptors)
        gs_drop_inherited_descriptors();
    start_witness(child);
    return 0;
}

int gs_child_release(struct gs_child *child, const char *name, struct gs_error *err)
{
    int cause = 0;

    if (send(child->gate_fd, "", 1, MSG_NOSIGNAL) == 1 &&
        read(child->gate_fd, &cause, sizeof(cause)) == sizeof(cause))
        return gs_fail_system(err, cause, "record.cannot-run", "cannot run %s", name);
    close(child->gate_fd);
    child->gate_fd = -1;
    return 0;
}

void gs_child_end(struct gs_child *child)
{
    struct signalfd_siginfo signal;

    stop_witness(child);
    if (child->gate_fd >= 0) {
        close(child->gate_fd);
        if (child->pid > 0)
            waitpid(child->pid, NULL, 0);
    }
    /* Those that came while the recording was being finished have had their effect. */
    while (read(child->signal_fd, &signal, sizeof(signal)) > 0)
        continue;
    if (child->signal_fd >= 0)
        close(child->signal_fd);
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    sigaction(SIGCHLD, &child->former_on_child, NULL);
    sigprocmask(SIG_SETMASK, &child->former_mask, NULL);
}
