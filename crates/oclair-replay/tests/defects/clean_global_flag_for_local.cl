kernel void reverse(global int *out, uint flags)
{
    local int cell[4];
    int l = get_local_id(0);
    cell[l] = get_global_id(0);
    barrier(flags);
    out[get_global_id(0)] = cell[3 - l];
}
