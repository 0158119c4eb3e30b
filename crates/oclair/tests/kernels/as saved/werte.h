/* Grφίe */
#define OUTER 10 // ι