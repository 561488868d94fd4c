// The speed suite in ISPC. Each array is (pointer, extents...).
#define A(T, x) uniform T x[], uniform int x##_n
#define M(T, x) uniform T x[], uniform int x##_n, uniform int x##_m
export void saxpy(uniform float a, A(float, x), A(float, y), A(float, o)) { foreach (i = 0 ... x_n) o[i] = a * x[i] + y[i]; }
export uniform float dot(A(float, x), A(float, y)) { float s = 0; foreach (i = 0 ... x_n) s += x[i] * y[i]; return reduce_add(s); }
export uniform int dot_i8(A(unsigned int8, x), A(int8, y)) { int s = 0; foreach (i = 0 ... x_n) s += (int)x[i] * (int)y[i]; return reduce_add(s); }
export uniform int64 hamming(A(int64, x), A(int64, y)) { int s = 0; foreach (i = 0 ... x_n) s += popcnt(x[i] ^ y[i]); return reduce_add(s); }
export void gray(A(unsigned int8, p), A(unsigned int8, o)) { foreach (i = 0 ... o_n) o[i] = ((int)p[3 * i] * 77 + (int)p[3 * i + 1] * 150 + (int)p[3 * i + 2] * 29) >> 8; }
export void stencil(M(float, a), M(float, o)) {
  for (uniform int r = 1; r < a_n - 1; r++) foreach (c = r * a_m + 1 ... (r + 1) * a_m - 1)
    o[c] = 0.2f * (a[c] + a[c - a_m] + a[c + a_m] + a[c - 1] + a[c + 1]);
}
export void softmax(M(float, a), M(float, o)) {
  for (uniform int r = 0; r < a_n; r++) {
    uniform int b = r * a_m; float top = -1e30f, total = 0;
    foreach (c = 0 ... a_m) top = max(top, a[b + c]);
    uniform float t = reduce_max(top);
    foreach (c = 0 ... a_m) { float e = exp(a[b + c] - t); o[b + c] = e; total += e; }
    uniform float scale = 1 / reduce_add(total);
    foreach (c = 0 ... a_m) o[b + c] *= scale;
  }
}
static inline float cdf(float x) {
  float k = 1 / (1 + 0.2316419f * abs(x));
  float p = k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
  float w = 0.39894228f * exp(-0.5f * x * x) * p;
  return x > 0 ? 1 - w : w;
}
export void black_scholes(A(float, s), A(float, k), A(float, t), A(float, o)) {
  foreach (i = 0 ... s_n) {
    float vt = 0.3f * sqrt(t[i]); float d1 = (log(s[i] / k[i]) + 0.065f * t[i]) / vt;
    o[i] = s[i] * cdf(d1) - k[i] * exp(-0.02f * t[i]) * cdf(d1 - vt);
  }
}
export void mandelbrot(A(float, cr), A(float, ci), A(int, o)) {
  foreach (i = 0 ... cr_n) {
    float x = 0, y = 0, a = cr[i], b = ci[i]; int n;
    for (n = 0; n < 200; n++) { if (x * x + y * y > 4) break; float u = x * x - y * y + a, v = 2 * x * y + b; unmasked { x = u; y = v; } }
    o[i] = n;
  }
}
export void nbody(A(float, x), A(float, y), A(float, z), A(float, o)) {
  foreach (i = 0 ... x_n) {
    float s = 0, a = x[i], b = y[i], c = z[i];
    for (uniform int j = 0; j < x_n; j++) {
      float dx = x[j] - a, dy = y[j] - b, dz = z[j] - c; float r2 = dx * dx + dy * dy + dz * dz + 0.01f;
      s += dx / (r2 * sqrt(r2));
    }
    o[i] = s;
  }
}
export void fir(A(float, x), A(float, taps), A(float, o)) {
  foreach (i = 0 ... o_n) {
    float s = 0;
    for (uniform int k = 0; k < taps_n; k++) s += taps[k] * x[i + k];
    o[i] = s;
  }
}
export uniform int sad(A(uint8, x), A(uint8, y)) {
  int s = 0;
  foreach (i = 0 ... x_n) { uint8 a = x[i], b = y[i]; s += (int)(uint8)(max(a, b) - min(a, b)); }
  return reduce_add(s);
}
export void add_saturated(A(uint8, x), A(uint8, y), A(uint8, o)) { foreach (i = 0 ... x_n) o[i] = saturating_add(x[i], y[i]); }
export void alpha_blend(A(uint8, front), A(uint8, back), A(uint8, alpha), A(uint8, o)) {
  foreach (i = 0 ... o_n) {
    uint16 a = alpha[i]; uint16 sum = (uint16)front[i] * a + (uint16)back[i] * ((uint16)255 - a) + (uint16)127;
    o[i] = sum / (uint16)255;
  }
}
export uniform int64 count_words(A(uint8, text)) {
  int words = 0;
  foreach (i = 0 ... text_n - 1) { uint8 a = text[i], b = text[i + 1]; words += and(a <= (uint8)32, b > (uint8)32) ? 1 : 0; }
  return reduce_add(words) + (text_n > 0 && text[0] > 32 ? 1 : 0);
}
export void haversine(uniform double lat0, uniform double lon0, A(double, lat), A(double, lon), A(double, o)) {
  uniform double cos0 = cos(lat0);
  foreach (i = 0 ... lat_n) {
    double north = sin(0.5d * (lat[i] - lat0)), east = sin(0.5d * (lon[i] - lon0));
    o[i] = 12742 * asin(sqrt(north * north + cos0 * cos(lat[i]) * east * east));
  }
}
export void in_polygon(A(double, x), A(double, y), A(double, vx), A(double, vy), A(uint8, o)) {
  foreach (i = 0 ... x_n) {
    int crossings = 0; double a = x[i], b = y[i];
    for (uniform int j = 0; j < vx_n - 1; j++) if ((vy[j] > b) != (vy[j + 1] > b)) {
      uniform double slope = (vx[j + 1] - vx[j]) / (vy[j + 1] - vy[j]);
      if (a < vx[j] + (b - vy[j]) * slope) crossings++;
    }
    o[i] = crossings & 1;
  }
}
export uniform int64 nearest(uniform float px, uniform float py, A(float, x), A(float, y)) {
  float best = 1e30f; int where = -1;
  foreach (i = 0 ... x_n) {
    float dx = x[i] - px, dy = y[i] - py; float d = dx * dx + dy * dy;
    if (d < best) { best = d; where = i; }
  }
  return reduce_min(best == reduce_min(best) ? where : x_n);
}
export void lower_bound(A(int, table), A(int, keys), A(int, o)) {
  foreach (i = 0 ... keys_n) {
    int lo = 0, hi = table_n, key = keys[i];
    while (lo < hi) { int mid = (lo + hi) >> 1; if (table[mid] < key) lo = mid + 1; else hi = mid; }
    o[i] = lo;
  }
}
export uniform double variance(A(double, x)) {
  double total = 0, squares = 0;
  foreach (i = 0 ... x_n) total += x[i];
  uniform double mean = reduce_add(total) / x_n;
  foreach (i = 0 ... x_n) squares += (x[i] - mean) * (x[i] - mean);
  return reduce_add(squares) / x_n;
}
export void hash_keys(A(uint32, keys), A(uint32, o)) {
  foreach (i = 0 ... keys_n) {
    uint32 h = keys[i];
    h = (h ^ h >> 16) * 0x85EBCA6Bu;
    h = (h ^ h >> 13) * 0xC2B2AE35u;
    o[i] = h ^ h >> 16;
  }
}
export void dequantise(A(uint8, codes), A(float, codebook), A(float, o)) { foreach (i = 0 ... codes_n) o[i] = codebook[codes[i]]; }
