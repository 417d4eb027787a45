// Runs a command under rules that this kernel may not have, by answering its system calls:
//   yama       ptrace_scope 1: attach only to a descendant, or to a process that has named you or
//              one of your ancestors with PR_SET_PTRACER. Forks don't inherit that name.
//   no-attach  only PTRACE_TRACEME begins tracing.
//   no-ptrace  nothing does.
#define _GNU_SOURCE
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static int named[1 << 22];

static int field(int id, const char *format) {
    char text[256];
    int value = 0;
    snprintf(text, sizeof text, "/proc/%d/status", id);
    FILE *status = fopen(text, "r");
    while (status && fgets(text, sizeof text, status) && sscanf(text, format, &value) != 1) {}
    if (status) fclose(status);
    return value;
}

static int descends(int id, int ancestor) {
    for (id = field(id, "Tgid: %d"); id && id != ancestor;) id = field(id, "PPid: %d");
    return id != 0;
}

static int is_allowed(const char *rule, int caller, const struct seccomp_data *call) {
    int attaches = call->args[0] == PTRACE_ATTACH || call->args[0] == PTRACE_SEIZE;
    if (!strcmp(rule, "no-ptrace")) return 0;
    if (!attaches) return 1;
    int target = field(call->args[1], "Tgid: %d");
    return !strcmp(rule, "yama") && (descends(target, caller) || descends(caller, named[target]));
}

int main(int count, char **arguments) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_ptrace, 4, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_prctl, 0, 2),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, PR_SET_PTRACER, 1, 0),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET, SECCOMP_RET_USER_NOTIF),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    int calls = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &filter);
    if (calls < 0 || count < 3) return 99;
    int status, command = fork();
    if (!command) return execvp(arguments[2], arguments + 2);

    struct pollfd sources[] = {{calls, POLLIN}, {syscall(SYS_pidfd_open, command, 0), POLLIN}};
    while (poll(sources, 2, -1) < 0 || !sources[1].revents) {
        struct seccomp_notif call = {0};
        if (ioctl(calls, SECCOMP_IOCTL_NOTIF_RECV, &call)) continue;
        struct seccomp_notif_resp reply = {.id = call.id};
        int caller = field(call.pid, "Tgid: %d");
        if (call.data.nr == SYS_prctl) named[caller] = call.data.args[1];
        else if (is_allowed(arguments[1], caller, &call.data)) reply.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
        else reply.error = -EPERM;
        ioctl(calls, SECCOMP_IOCTL_NOTIF_SEND, &reply);
    }
    waitpid(command, &status, 0);
    return WEXITSTATUS(status);
}
