typedef struct { int key; long value; } Pair;

kernel void test(global uint *words, global int *out)
{
    local Pair pairs[4];
    union { Pair pair; uchar bytes[16]; } own;
    int l = get_local_id(0);
    pairs[l].key = own.pair.key = l;
    pairs[l].value = own.pair.value = 5;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int w = l; w < 16; w += 4)
        words[w] = ((local uint *)pairs)[w];
    for (int b = 0; b < 16; b++)
        ((global uchar *)words)[64 + 16 * l + b] = own.bytes[b];
    out[l] = words[16 + 4 * l];
}
