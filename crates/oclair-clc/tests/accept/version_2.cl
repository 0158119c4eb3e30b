// options: -cl-std=CL2.0
int counter;
int counter;
global float weights[] = {1, 2};
static int *cursor = &counter;
atomic_int total = ATOMIC_VAR_INIT(0);
struct Shared { atomic_uint hits; global int *data; };

void bump(int *anywhere) { static int calls = 1; *anywhere += calls++; }

kernel void generic_pointers(global struct Shared *shared, local int *l, global int *global *table, read_write image2d_t image)
{
    int own = 0;
    generic int *either = own ? (int *)l : shared->data;
    bump(&own);
    bump(l);
    bump(cursor);
    global int *back = to_global(either);
    *(local int *)either = back == either;
    memory_order order = memory_order_relaxed;
    atomic_fetch_add_explicit(&shared->hits, 1, order, memory_scope_device);
    atomic_compare_exchange_strong(&total, &own, 1);
    write_imagei(image, (int2)0, read_imagei(image, (int2)0) + **table);
}
