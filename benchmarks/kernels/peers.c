/* The speed suite as a C programmer would write it. Each array is (pointer, extents...). */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#define A(T, x) T *restrict x, __attribute__((unused)) int x##_n
#define M(T, x) A(T, x), __attribute__((unused)) int x##_m
#define EACH(i, n) for (int i = 0; i < (n); i++)
void saxpy(float a, A(float, x), A(float, y), A(float, o)) { EACH(i, x_n) o[i] = a * x[i] + y[i]; }
float dot(A(float, x), A(float, y)) { float s = 0; EACH(i, x_n) s += x[i] * y[i]; return s; }
int32_t dot_i8(A(uint8_t, x), A(int8_t, y)) { int32_t s = 0; EACH(i, x_n) s += x[i] * y[i]; return s; }
int64_t hamming(A(uint64_t, x), A(uint64_t, y)) { int64_t s = 0; EACH(i, x_n) s += __builtin_popcountll(x[i] ^ y[i]); return s; }
void gray(A(uint8_t, p), A(uint8_t, o)) { EACH(i, o_n) o[i] = (p[3 * i] * 77 + p[3 * i + 1] * 150 + p[3 * i + 2] * 29) >> 8; }
void stencil(M(float, a), M(float, o)) {
  for (long r = 1; r < a_n - 1; r++) for (long c = r * a_m + 1; c < (r + 1) * a_m - 1; c++)
    o[c] = 0.2f * (a[c] + a[c - a_m] + a[c + a_m] + a[c - 1] + a[c + 1]);
}
void softmax(M(float, a), M(float, o)) {
  for (int r = 0; r < a_n; r++, a += a_m, o += a_m) {
    float top = -1e30f, total = 0;
    EACH(c, a_m) top = a[c] > top ? a[c] : top;
    EACH(c, a_m) total += o[c] = expf(a[c] - top);
    float scale = 1 / total;
    EACH(c, a_m) o[c] *= scale;
  }
}
static inline float cdf(float x) {
  float k = 1 / (1 + 0.2316419f * fabsf(x));
  float p = k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
  float w = 0.39894228f * expf(-0.5f * x * x) * p;
  return x > 0 ? 1 - w : w;
}
void black_scholes(A(float, s), A(float, k), A(float, t), A(float, o)) {
  EACH(i, s_n) {
    float vt = 0.3f * sqrtf(t[i]), d1 = (logf(s[i] / k[i]) + 0.065f * t[i]) / vt;
    o[i] = s[i] * cdf(d1) - k[i] * expf(-0.02f * t[i]) * cdf(d1 - vt);
  }
}
void mandelbrot(A(float, cr), A(float, ci), A(int32_t, o)) {
  EACH(i, cr_n) {
    float x = 0, y = 0; int n = 0;
    for (; n < 200 && x * x + y * y <= 4; n++) { float u = x * x - y * y + cr[i]; y = 2 * x * y + ci[i]; x = u; }
    o[i] = n;
  }
}
void nbody(A(float, x), A(float, y), A(float, z), A(float, o)) {
  EACH(i, x_n) {
    float s = 0;
    EACH(j, x_n) {
      float dx = x[j] - x[i], dy = y[j] - y[i], dz = z[j] - z[i], r2 = dx * dx + dy * dy + dz * dz + 0.01f;
      s += dx / (r2 * sqrtf(r2));
    }
    o[i] = s;
  }
}
void fir(A(float, x), A(float, taps), A(float, o)) {
  EACH(i, o_n) {
    float s = 0;
    EACH(k, taps_n) s += taps[k] * x[i + k];
    o[i] = s;
  }
}
int32_t sad(A(uint8_t, x), A(uint8_t, y)) { int32_t s = 0; EACH(i, x_n) s += abs(x[i] - y[i]); return s; }
void add_saturated(A(uint8_t, x), A(uint8_t, y), A(uint8_t, o)) {
  EACH(i, x_n) { uint8_t room = 255 - x[i]; o[i] = x[i] + (y[i] < room ? y[i] : room); }
}
void alpha_blend(A(uint8_t, front), A(uint8_t, back), A(uint8_t, alpha), A(uint8_t, o)) {
  EACH(i, o_n) o[i] = (uint16_t)(front[i] * alpha[i] + back[i] * (uint8_t)(255 - alpha[i]) + 127) / 255;
}
int64_t count_words(A(uint8_t, text)) {
  int words = text_n > 0 && text[0] > 32;
  EACH(i, text_n - 1) words += (text[i] <= 32) & (text[i + 1] > 32);
  return words;
}
void haversine(double lat0, double lon0, A(double, lat), A(double, lon), A(double, o)) {
  double cos0 = cos(lat0);
  EACH(i, lat_n) {
    double north = sin(0.5 * (lat[i] - lat0)), east = sin(0.5 * (lon[i] - lon0));
    o[i] = 12742 * asin(sqrt(north * north + cos0 * cos(lat[i]) * east * east));
  }
}
void in_polygon(A(double, x), A(double, y), A(double, vx), A(double, vy), A(uint8_t, o)) {
  EACH(i, x_n) {
    int crossings = 0;
    EACH(j, vx_n - 1) if ((vy[j] > y[i]) != (vy[j + 1] > y[i])) {
      double slope = (vx[j + 1] - vx[j]) / (vy[j + 1] - vy[j]);
      crossings += x[i] < vx[j] + (y[i] - vy[j]) * slope;
    }
    o[i] = crossings & 1;
  }
}
int64_t nearest(float px, float py, A(float, x), A(float, y)) {
  float best = 1e30f; int where = -1;
  EACH(i, x_n) {
    float dx = x[i] - px, dy = y[i] - py, d = dx * dx + dy * dy;
    if (d < best) { best = d; where = i; }
  }
  return where;
}
void lower_bound(A(int32_t, table), A(int32_t, keys), A(int32_t, o)) {
  EACH(i, keys_n) {
    int lo = 0, hi = table_n;
    while (lo < hi) { /* by masks: gcc would make an `if` a branch, which random keys mispredict */
      int mid = (lo + hi) >> 1, below = -(table[mid] < keys[i]);
      lo += (mid + 1 - lo) & below;
      hi = mid + ((hi - mid) & below);
    }
    o[i] = lo;
  }
}
double variance(A(double, x)) {
  double total = 0, squares = 0;
  EACH(i, x_n) total += x[i];
  double mean = total / x_n;
  EACH(i, x_n) squares += (x[i] - mean) * (x[i] - mean);
  return squares / x_n;
}
void hash_keys(A(uint32_t, keys), A(uint32_t, o)) {
  EACH(i, keys_n) {
    uint32_t h = keys[i];
    h = (h ^ h >> 16) * 0x85EBCA6Bu;
    h = (h ^ h >> 13) * 0xC2B2AE35u;
    o[i] = h ^ h >> 16;
  }
}
void dequantise(A(uint8_t, codes), A(float, codebook), A(float, o)) { EACH(i, codes_n) o[i] = codebook[codes[i]]; }
