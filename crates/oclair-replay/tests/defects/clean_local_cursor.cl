kernel void previous(global int *out)
{
    local int cell[4];
    int l = get_local_id(0);
    cell[l] = l + 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    local int *before = l > 0 ? &cell[l - 1] : 0;
    out[l] = 12 / (before ? *before : 1);
}
