/* Plugins for oclair's virtual device: shared libraries that `oclair --plugins` loads.
 *
 * Later versions only add kinds of event, and fields at the ends of the structs, so a plugin keeps working
 * with later releases of oclair.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0 */

#ifndef OCLAIR_PLUGIN_H
#define OCLAIR_PLUGIN_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define OCLAIR_PLUGIN_VERSION 1

enum oclair_kind {
    OCLAIR_KERNEL_BEGIN,
    OCLAIR_KERNEL_END, /* The launch's findings follow. */
    OCLAIR_GROUP_BEGIN,
    OCLAIR_GROUP_END,
    OCLAIR_WORK_ITEM_BEGIN,
    OCLAIR_WORK_ITEM_END,
    OCLAIR_STATEMENT,
    OCLAIR_OPERATION, /* A statement's operations are reported before its accesses. */
    OCLAIR_BARRIER,   /* One for each work-item that arrives. */
    OCLAIR_LOAD,      /* An access out of bounds is a finding instead. */
    OCLAIR_STORE,
    OCLAIR_ATOMIC,
    OCLAIR_ALLOCATE,
    OCLAIR_FREE,
    OCLAIR_HOST_READ,  /* Also the source of a copy. */
    OCLAIR_HOST_WRITE, /* Also a fill, and the target of a copy. */
    OCLAIR_MAP,
    OCLAIR_UNMAP,
    OCLAIR_FINDING
};

/* The bit of a kind in `oclair_plugin.kinds`. */
#define OCLAIR_BIT(kind) (UINT64_C(1) << (kind))

enum oclair_space { OCLAIR_GLOBAL = 1, OCLAIR_CONSTANT, OCLAIR_LOCAL, OCLAIR_PRIVATE };

/* A field that does not apply to the kind is zero or empty. Strings are UTF-8 and never NULL. All of it is
 * valid only during the call. */
typedef struct oclair_event {
    uint32_t kind;
    uint32_t flags; /* Barrier: 1 orders local memory, 2 global. Map and unmap: 1 if the host may write.
                     * Finding: 1 if it is a warning. */
    const char *kernel;
    uint64_t global_size[3];
    uint64_t local_size[3];
    uint64_t group[3];
    uint64_t work_item[3]; /* The global id. */
    const char *file;
    uint32_t line;       /* From 1. */
    uint32_t column;     /* From 1. */
    const char *name;    /* Statement and barrier: the function. Operation: its name. Access: the variable or
                          * parameter. Finding: its kind. */
    const char *message; /* Of a finding. */
    uint32_t space;
    uint64_t address;    /* As a kernel sees it. */
    uint64_t offset;     /* From the start of the object that `name` names. */
    uint64_t size;       /* In bytes. Finding: how often it happened. */
    const uint8_t *data; /* What a load read, a store wrote, or an atomic access found; else NULL. */
} oclair_event;

/* To keep state, make this the first member of a struct of your own. Either function may be NULL. Calls come
 * one at a time, but from any thread, and must not call OpenCL. */
typedef struct oclair_plugin {
    uint32_t version; /* OCLAIR_PLUGIN_VERSION */
    uint64_t kinds;   /* The events that are wanted. It is read once. */
    void (*observe)(struct oclair_plugin *self, const oclair_event *event);
    void (*finish)(struct oclair_plugin *self); /* The last call, when the context is destroyed. */
} oclair_plugin;

/* The library defines this. It is called for each context, and gives a plugin that stays valid until its
 * `finish`, or NULL if it cannot work. */
#if defined(_WIN32)
__declspec(dllexport)
#elif defined(__GNUC__)
__attribute__((visibility("default")))
#endif
oclair_plugin *oclair_plugin_start(void);

#ifdef __cplusplus
}
#endif

#endif
