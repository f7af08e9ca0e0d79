//go:build fftw

// Coherent de-dispersion as one would write it on FFTW. The compiler vectorises every loop.

#include "loop.h"

#include <fftw3.h>
#include <stdlib.h>
#include <string.h>

struct loop {
	shape shape;
	float *filters, *voltages, *spectrum, *product, *result;
	fftwf_plan forward, inverse;
};

loop *new_loop(shape s, const float *filters, int in_place) {
	size_t floats = 2 * (size_t)s.size;
	loop *l = malloc(sizeof *l);
	l->shape = s;
	l->filters = memcpy(fftwf_alloc_real(floats * s.trials), filters, floats * s.trials * sizeof(float));
	l->spectrum = fftwf_alloc_real(floats + 2); // a real signal has a Nyquist bin too
	l->product = fftwf_alloc_real(floats);
	l->voltages = in_place ? l->spectrum : l->product;
	l->result = in_place ? l->product : fftwf_alloc_real(floats);

	unsigned flags = FFTW_MEASURE | FFTW_DESTROY_INPUT;
	fftwf_complex *spectrum = (fftwf_complex *)l->spectrum;
	l->forward = s.real ? fftwf_plan_dft_r2c_1d(2 * s.size, l->voltages, spectrum, flags)
	                    : fftwf_plan_dft_1d(s.size, (fftwf_complex *)l->voltages, spectrum, FFTW_FORWARD, flags);
	l->inverse = fftwf_plan_dft_1d(s.size, (fftwf_complex *)l->product, (fftwf_complex *)l->result, FFTW_BACKWARD, flags);
	return l;
}

void free_loop(loop *l) {
	fftwf_destroy_plan(l->forward);
	fftwf_destroy_plan(l->inverse);
	if (l->result != l->product)
		fftwf_free(l->result);
	fftwf_free(l->product);
	fftwf_free(l->spectrum);
	fftwf_free(l->filters);
	free(l);
}

static void decode(float *restrict x, const int8_t *restrict raw, size_t values) {
	for (size_t i = 0; i < values; i++)
		x[i] = raw[i];
}

static void multiply(float *restrict y, const float *restrict x, const float *restrict h, size_t points) {
	for (size_t i = 0; i < 2 * points; i += 2) {
		y[i] = x[i] * h[i] - x[i + 1] * h[i + 1];
		y[i + 1] = x[i] * h[i + 1] + x[i + 1] * h[i];
	}
}

static inline void detect(float *restrict bins, const float *restrict x, size_t count, size_t width) {
	for (size_t i = 0; i < count; i++) {
		float sum = 0;
		for (size_t j = 0; j < 2 * width; j++)
			sum += x[2 * width * i + j] * x[2 * width * i + j];
		bins[i] = sum / width;
	}
}

void run_loop(loop *l, float *series, const int8_t *raw, int blocks) {
	shape s = l->shape;
	size_t floats = 2 * (size_t)s.size;
	for (size_t block = 0; block < blocks; block++) {
		decode(l->voltages, raw + 2 * block * s.bins * s.width, floats);
		fftwf_execute(l->forward);
		for (size_t trial = 0; trial < s.trials; trial++) {
			multiply(l->product, l->spectrum, l->filters + trial * floats, s.size);
			fftwf_execute(l->inverse);
			float *bins = series + (trial * blocks + block) * s.bins;
			if (s.width == 1) // a constant, so that the compiler vectorises across the bins
				detect(bins, l->result + 2 * s.guard, s.bins, 1);
			else
				detect(bins, l->result + 2 * s.guard, s.bins, s.width);
		}
	}
}
