// Blocks are numbered in source order, and each loop has a header of its own.
kernel void control(int n)
{
    while (n && n != 3) {
        do n = n ? 1 : 2; while (0);
        switch (n) {
        case 1: continue;
        case 2 ... 4: goto end;
        }
    }
end:;
}
