kernel void carve(global long *out, local int *pool)
{
    local long *wide = (local long *)(pool + 3);
    wide[get_local_id(0)] = 5;
    out[get_global_id(0)] = 1;
}
