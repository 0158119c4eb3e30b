kernel void carry(global int *out)
{
    int i = get_global_id(0);
    for (int t = 0; t < 2; t++) {
        int last[2];
        if (t == 1)
            out[i] = last[i];
        last[i] = 4;
    }
}
