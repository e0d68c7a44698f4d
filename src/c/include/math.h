#pragma once
#define HUGE_VAL (1.0 / 0.0)
#define INFINITY (1.0f / 0.0f)
#define NAN (0.0f / 0.0f)
#define M_E 2.718281828459045
#define M_PI 3.141592653589793
#define M_SQRT2 1.4142135623730951

double sqrt(double), cbrt(double), fabs(double), floor(double), ceil(double), round(double), trunc(double);
double exp(double), exp2(double), log(double), log2(double), log10(double), sin(double), cos(double);
double tan(double), asin(double), acos(double), atan(double), sinh(double), cosh(double), tanh(double);
double pow(double, double), fmod(double, double), atan2(double, double), hypot(double, double);
double fmin(double, double), fmax(double, double), copysign(double, double);
double ldexp(double, int), frexp(double, int *), modf(double, double *);
long lround(double);
int isnan(double), isinf(double);

float sqrtf(float), cbrtf(float), fabsf(float), floorf(float), ceilf(float), roundf(float), truncf(float);
float expf(float), exp2f(float), logf(float), log2f(float), log10f(float), sinf(float), cosf(float);
float tanf(float), asinf(float), acosf(float), atanf(float), sinhf(float), coshf(float), tanhf(float);
float powf(float, float), fmodf(float, float), atan2f(float, float), hypotf(float, float);
float fminf(float, float), fmaxf(float, float), copysignf(float, float);
