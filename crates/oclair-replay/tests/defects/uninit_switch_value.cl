kernel void modes(global int *out)
{
    int mode;
    switch (mode) {
    case 1: out[get_global_id(0)] = 5; break;
    case 2: out[get_global_id(0)] = 6; break;
    }
}
