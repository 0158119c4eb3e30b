kernel void rounded(global const int *in, global int *out)
{
    global const int *p = (global const int *)(((size_t)(in + 1) + 15) & ~(size_t)15);
    *out = p[4];
}
