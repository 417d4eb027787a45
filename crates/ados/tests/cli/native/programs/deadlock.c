#include <pthread.h>
#include <stdio.h>

static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both;

static void *backwards(void *unused) {
    int account = 22;
    pthread_mutex_lock(&second);
    pthread_barrier_wait(&both);
    puts("stuck");
    pthread_mutex_lock(&first);
    return unused;
}

int main(void) {
    int account = 11;
    pthread_t thread;
    pthread_barrier_init(&both, NULL, 2);
    pthread_mutex_lock(&first);
    pthread_create(&thread, NULL, backwards, NULL);
    pthread_barrier_wait(&both);
    pthread_mutex_lock(&second);
}
