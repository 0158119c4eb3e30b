#define JOIN(a, b) a ## b
#define OUTER(x) \
    JOIN(x, +)
OUTER(größe)
	JOIN(1)
STRAY
printf("never closed);
/* nor this
