kernel void histogram(global const int *in, global int *bins)
{
    int bin = in[get_global_id(0)] / 4;
    atomic_inc(&bins[min(bin, 3)]);
}
