// Runs the fuzz target on each file that is named, without libFuzzer.
#include "text_formats.h"

#include <stdio.h>

int main(int argc, char **argv) {
    static uint8_t input[1 << 20];
    for (int i = 1; i < argc; i++) {
        FILE *file = fopen(argv[i], "rb");
        if (!file) {
            perror(argv[i]);
            return 1;
        }
        size_t size = fread(input, 1, sizeof input, file);
        fclose(file);
        fprintf(stderr, "%s\n", argv[i]);
        LLVMFuzzerTestOneInput(input, size);
    }
    return argc > 1 ? 0 : 1;
}
