#include "spare_threads.h"
#include "kernel.h"

#include <semaphore.h>

typedef struct {
    pthread_t id;
    sem_t has_work, is_done;
    xl_thread work; // whose `start` is NULL while it is spare
    void *result;
} spare;

static spare spares[XL_MAX_THREADS];
static int made;
bool xl_lends_threads;

int __real_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
int __real_pthread_join(pthread_t, void **);

static void await(sem_t *signal) {
    while (sem_wait(signal))
        ;
}

static void *serve(void *given) {
    for (spare *own = given;; sem_post(&own->is_done)) {
        await(&own->has_work);
        own->result = own->work.start(own->work.argument);
    }
    return NULL;
}

bool xl_lend_thread(pthread_t *id, xl_thread work) {
    spare *one = spares;
    while (one < spares + made && one->work.start)
        one++;
    if (!xl_lends_threads || !xl_checks_kernels || one == spares + XL_MAX_THREADS)
        return false;
    if (one == spares + made) {
        sem_init(&one->has_work, 0, 0);
        sem_init(&one->is_done, 0, 0);
        if (__real_pthread_create(&one->id, NULL, serve, one))
            return false;
        made++;
    }
    *id = one->id;
    one->work = work;
    sem_post(&one->has_work);
    return true;
}

int __wrap_pthread_join(pthread_t id, void **result) {
    for (spare *one = spares; one < spares + made; one++)
        if (pthread_equal(one->id, id)) {
            await(&one->is_done);
            if (result)
                *result = one->result;
            one->work.start = NULL;
            return 0;
        }
    return __real_pthread_join(id, result);
}
