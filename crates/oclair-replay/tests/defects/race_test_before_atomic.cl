kernel void largest(global const int *in, global int *top)
{
    int v = in[get_global_id(0)];
    if (v > *top)
        atomic_max(top, v);
}
