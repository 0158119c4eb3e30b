#define BONUS 100
