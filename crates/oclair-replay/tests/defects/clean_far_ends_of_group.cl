kernel void last_to_first(global int *out)
{
    local int carry;
    if (get_local_id(0) == 511)
        carry = 42;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        *out = carry;
}
