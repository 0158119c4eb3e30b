kernel void count(global int *totals)
{
    atomic_add(&totals[7 - get_global_id(0)], 2);
}
