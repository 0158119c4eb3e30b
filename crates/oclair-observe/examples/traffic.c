/* A plugin that prints how many bytes of global memory each launch reads and writes.
 *
 *     cc -shared -fPIC -I ../include traffic.c -o traffic.so
 *     oclair run --plugins traffic.so ./my_program */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <oclair_plugin.h>

struct traffic {
    oclair_plugin plugin;
    uint64_t read, written;
};

static void observe(oclair_plugin *self, const oclair_event *event) {
    struct traffic *traffic = (struct traffic *)self;
    if (event->kind == OCLAIR_KERNEL_END) {
        printf("%s read %" PRIu64 " bytes and wrote %" PRIu64 "\n", event->kernel, traffic->read, traffic->written);
        fflush(stdout);
        traffic->read = traffic->written = 0;
    } else if (event->space == OCLAIR_GLOBAL) {
        *(event->kind == OCLAIR_LOAD ? &traffic->read : &traffic->written) += event->size;
    }
}

static void finish(oclair_plugin *self) {
    free(self);
}

oclair_plugin *oclair_plugin_start(void) {
    struct traffic *traffic = calloc(1, sizeof *traffic);
    if (!traffic)
        return NULL;
    traffic->plugin = (oclair_plugin){
        .version = OCLAIR_PLUGIN_VERSION,
        .kinds = OCLAIR_BIT(OCLAIR_LOAD) | OCLAIR_BIT(OCLAIR_STORE) | OCLAIR_BIT(OCLAIR_KERNEL_END),
        .observe = observe,
        .finish = finish,
    };
    return &traffic->plugin;
}
