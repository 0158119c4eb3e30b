kernel void votes(global int *out)
{
    local uchar4 votes;
    int l = get_local_id(0);
    if (l < 3)
        ((local uchar *)&votes)[l] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (l == 0 && as_uint(votes) == 0x01010101)
        *out = 1;
}
