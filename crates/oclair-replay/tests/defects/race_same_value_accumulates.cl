kernel void bump(global int *out)
{
    out[0] += 1;
}
