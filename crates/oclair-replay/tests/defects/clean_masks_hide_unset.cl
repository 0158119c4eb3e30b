kernel void masks(global const uint *zero, global uint *out)
{
    uint unset, none = zero[get_global_id(0)];
    global uint *own = out + 4 * get_global_id(0);
    own[0] = (unset & none) + 1;
    own[1] = (unset | ~none) - 1;
    own[2] = (uchar)(unset << 8 | 5) + 1;
    own[3] = ((unset >> 16 | 0x70000) >> 16) + 1;
}
