// Records, pointers in memory, atomics, group copies and `printf`.
typedef struct __attribute__((packed)) { char tag; int4 wide; double last; } Packed;
typedef struct Node { const struct Node *next; int value; } Node;
typedef struct { global const int *data; int length; } Slice;
typedef union { float number; uchar bytes[4]; } Bits;

constant short weights[] = {3, -1, 4, -1, 5};
constant short *constant ends[2] = {weights, weights + 5};

static Slice rest(Slice slice) { return (Slice){slice.data + 1, slice.length - 1}; }
static void swap(local int **a, local int **b) { local int *kept = *a; *a = *b; *b = kept; }

kernel void test(global long *results, global const int *in) {
    local int first[4], second[4], count;
    int i = get_global_id(0), me = get_local_id(0);
    global long *out = results + 8 + i * 20;

    Packed packed = {1, (int4)(i, 2, 3, 4), 0.5};
    *(global Packed *)((global char *)out + 1) = packed;
    out[4] = ((global Packed *)((global char *)out + 1))->wide.x;
    out += 5;

    Node nodes[3] = {{0, 1}, {&nodes[0], i}, {&nodes[1], 5}};
    for (const Node *node = &nodes[i % 3]; node; node = node->next) *out += node->value;
    for (Slice slice = {in, i}; slice.length > 0; slice = rest(slice)) out[1] += *slice.data;
    out[2] = ends[i % 2][-(i % 2)] + (ends[1] - ends[0]) + ((Bits){i}).bytes[3];
    vstore3(vload3(i, in), 0, (global int *)(out + 3));
    out += 5;

    if (me == 0) count = 0;
    local int *from = first, *to = second;
    event_t copied = async_work_group_strided_copy(from, in + get_group_id(0), 4, 3, 0);
    wait_group_events(1, &copied);
    for (int step = 1; step < 4; step *= 2) {
        to[me] = from[me] + (me >= step ? from[me - step] : 0);
        barrier(CLK_LOCAL_MEM_FENCE);
        swap(&from, &to);
    }
    *out = from[me];

    atomic_max(&count, me);
    atomic_inc((global int *)results);
    atom_add(results + 1, (long)i << 33);
    atomic_cmpxchg((global uint *)(out + 1), 0, i);
    atomic_xchg((global float *)(out + 2), 1.5f);
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[3] = count;
    if (i == 3) printf("\"%s\" %5.2f%% %v2hld %ld??/\n", "t\xc3\xa9", 2.5f, (int2)(i, 1), *out);
}
