// Records travel through pointers, and static data is laid out as bytes.
typedef struct { short a, b; } Pair;
constant Pair pairs[3] = {{1, 2}, [2].b = -1};
constant short *constant last = &pairs[2].b;
constant float2 scaled = (float2)(1, 2) * 0.5f;
constant char grid[2][3] = {[0 ... 1][1 ... 2] = 7, [1][2] = 8};
constant struct { char count, items[]; } flexible = {2, {3, 4}};

static Pair same(Pair p) { return p; }
static int unused(void) { return 1; }

kernel void records(global Pair *out, Pair given)
{
    Pair partial = {.b = 1};
    *out = same(partial);
}
