constant char GREETING[] = "Hello from a kernel";

// Each work-item writes one letter.
kernel void greet(global uchar *text) {
    size_t i = get_global_id(0);
    if (i < sizeof GREETING) text[i] = GREETING[i];
}
