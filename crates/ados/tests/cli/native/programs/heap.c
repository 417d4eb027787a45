#include <stdlib.h>

int main(int count, char **arguments) {
    int *numbers = calloc(4, sizeof(int));
    int at = count > 1 ? atoi(arguments[1]) : 0;
    numbers[at] = 1; // write
    if (count == 1) free(numbers);
    numbers = NULL;
    return 0;
}
