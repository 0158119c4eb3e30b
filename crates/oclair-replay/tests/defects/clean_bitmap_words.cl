kernel void mark(global const int *in, global uint *bitmap)
{
    int i = get_global_id(0);
    if (in[i] % 3 == 0)
        atomic_or(&bitmap[i / 32], 1u << i % 32);
}
