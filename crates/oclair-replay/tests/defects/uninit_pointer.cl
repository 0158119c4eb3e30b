kernel void pick(global const int *a, global const int *b, global int *out)
{
    int i = get_global_id(0);
    global const int *from;
    switch (i % 3) {
    case 0: from = a; break;
    case 1: from = b; break;
    }
    out[i] = 100 / from[i];
}
