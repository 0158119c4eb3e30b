kernel void last_to_first(global int *out)
{
    local int carry;
    if (get_local_id(0) == 511)
        carry = 42;
    if (get_local_id(0) == 0)
        *out = carry;
}
