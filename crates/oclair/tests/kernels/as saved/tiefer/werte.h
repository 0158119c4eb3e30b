#include "../werte.h"
#define INNER \
    20