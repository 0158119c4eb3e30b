/* A plugin that prints every field of some events, so that the header is checked against the driver. */

#include <inttypes.h>
#include <stdio.h>

#include <oclair_plugin.h>

#ifndef VERSION
#define VERSION OCLAIR_PLUGIN_VERSION
#endif

static void observe(oclair_plugin *self, const oclair_event *e) {
    (void)self;
    printf("%s %s %s:%u:%u item %" PRIu64 "/%" PRIu64 " group %" PRIu64 " of %" PRIu64 " flags %u local %d at %" PRIu64
           " size %" PRIu64 " data %d [%s]\n",
           e->kernel, e->name, e->file, e->line, e->column, e->work_item[0], e->global_size[0], e->group[0],
           e->local_size[0], e->flags, e->space == OCLAIR_LOCAL, e->offset, e->size, e->data ? e->data[0] : -1,
           e->message);
}

static void finish(oclair_plugin *self) {
    (void)self;
    puts("finished");
}

oclair_plugin *oclair_plugin_start(void) {
    static oclair_plugin plugin = {
        VERSION, OCLAIR_BIT(OCLAIR_BARRIER) | OCLAIR_BIT(OCLAIR_STORE) | OCLAIR_BIT(OCLAIR_FINDING), observe, finish};
    return &plugin;
}
