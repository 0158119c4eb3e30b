// Each side of the branch is traced, and the condition is checked for being uninitialised.
// with: is_traced tracks_uninit
kernel void k(global int *p) {
    int x;
    if (x) *p = 1;
}
