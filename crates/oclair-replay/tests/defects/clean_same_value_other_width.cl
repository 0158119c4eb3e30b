kernel void clear(global int *word)
{
    if (get_global_id(0) == 0)
        *word = 0;
    else
        ((global uchar *)word)[2] = 0;
}
