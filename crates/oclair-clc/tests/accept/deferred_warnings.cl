// Warnings that count only where control can reach.
#define N 0
enum Side { LEFT, RIGHT };

int open_end(int a) { if (a) return 1; } // warning: without returning a value
int empty(void) {} // warning: without returning a value
int breaks(int a) { while (1) { if (a) break; return 1; } } // warning: without returning a value
int both(int a) { if (a) return 1; else return 2; }
int endless(int a) { for (;;) if (a++ > 9) return a; }
int once(int a) { do { return a; } while (0); }
int every_side(enum Side side) { switch (side) { case LEFT: return 1; case RIGHT: return 2; } }
int with_default(int a) { switch (a) { case 1: return 1; default: return 2; } }
int promised(int a) { if (a) return 1; __builtin_unreachable(); }
int jumps(int a) { again: if (a++ > 9) return a; goto again; }

kernel void divide(global int *p, global float *f)
{
    *p = *p / N; // warning: division by zero
    *p %= 0; // warning: division by zero
    *p = N ? *p / N : 0;
    if (N > 0) *p = *p % N;
    *p = N && *p / N;
    *p = sizeof(*p / 0);
    *f /= 0;
}
