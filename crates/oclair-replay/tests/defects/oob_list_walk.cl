kernel void walk(global const int *next, global int *out)
{
    int at = 0, n = 0;
    for (; at >= 0 && n < 9; n++)
        at = next[at];
    *out = n;
}
