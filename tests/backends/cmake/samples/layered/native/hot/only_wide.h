#define BONUS 1000
