// Fails in the way that its argument names.
#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

struct item {
    int id;
    const char *name;
};

static size_t measure(struct item *item, int extra) {
    int sizes[3] = {1, 2, 3};
    return strlen(item->name) + extra + sizes[0]; // fault
}

static void *in_thread(void *item) {
    return (void *)measure(item, 8);
}

static int descend(int depth) {
    return descend(depth + 1) + 1;
}

static void spin(void) {
    for (;;) {}
}

int main(int count, char **arguments) {
    const char *how = count > 1 ? arguments[1] : "";
    struct item good = {1, "one"}, bad = {2, NULL};
    for (int round = 0; round < 3; round++) {
        size_t size = measure(&good, round); // call
        printf("size %zu\n", size); // print
    }
    if (!strcmp(how, "ask")) {
        printf("terminal %d, id? ", isatty(0) && isatty(1));
        fflush(stdout);
        scanf("%d", &bad.id);
    } else if (!strcmp(how, "thread")) {
        pthread_t thread;
        pthread_create(&thread, NULL, in_thread, &bad);
        // Runs out while the thread is held.
        usleep(500000);
        return 0;
    } else if (!strcmp(how, "assert")) {
        assert(bad.name); // assert
    } else if (!strcmp(how, "raise")) {
        raise(SIGBUS);
        return 0;
    } else if (!strcmp(how, "overflow")) {
        return descend(0);
    } else if (!strcmp(how, "closed")) {
        prctl(PR_SET_DUMPABLE, 0);
    } else if (!strcmp(how, "fine")) {
        return 3;
    }
    return measure(&bad, 7); // last
}
