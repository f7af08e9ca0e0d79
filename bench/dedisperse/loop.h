#include <stdint.h>

// A shape is a dedisperse.Plan for one channel and one polarisation.
typedef struct {
	int size, real, trials;
	int guard, width, bins; // of a block
} shape;

typedef struct loop loop;

// new_loop takes the filters of all the trials in turn, as pairs of floats.
loop *new_loop(shape s, const float *filters, int in_place);
void run_loop(loop *l, float *series, const int8_t *raw, int blocks);
void free_loop(loop *l);
