kernel void largest(global const int *in, global int *top)
{
    int v = in[get_global_id(0)];
    if (v > 0)
        atomic_max(top, v);
}
