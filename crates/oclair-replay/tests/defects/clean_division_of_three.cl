kernel void thirds(global const int3 *divisors, global int *out)
{
    vstore3(60 / divisors[get_global_id(0)], get_global_id(0), out);
}
