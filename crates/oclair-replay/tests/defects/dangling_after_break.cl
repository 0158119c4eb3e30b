kernel void test(global int *out)
{
    int i = get_global_id(0), none = -1;
    int *found = &none;
    for (int k = 0; k < 2; k++) {
        int square = k * k;
        if (k == i - 1) {
            found = &square;
            break;
        }
    }
    out[i] = *found;
}
