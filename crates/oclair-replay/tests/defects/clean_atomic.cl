kernel void count(global uchar *header)
{
    atomic_inc((global int *)(header + 4));
}
