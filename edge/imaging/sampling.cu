// The sampling pass's CUDA kernel: a thread per pixel of the tile's picture. See sampling.py.

enum { CORNER = 0, ACROSS = 2, DOWN = 4, HALF = 6, CELL = 8, SITES = 9, GAIN = 13, FLARE = 16,
       BLACK = 17, EXPONENT = 20, MATRIX = 21 };

// The first and last pixel under a box, and the share of each that lies outside it.
struct Span { int first, last; float before, after, length; };
struct Between { int low, high; float share; };
struct Frame { const void* values; int wide; const float* decode; };

__device__ __forceinline__ Span span(float middle, float half, int count) {
  half = fmaxf(half, 0.5f);
  const float low = fminf(fmaxf(middle - half, 0.0f), count - 1.0f);
  const float high = fmaxf(fminf(middle + half, (float)count), low + 0.5f);
  const int first = (int)low, last = min((int)high, count - 1);
  return {first, last, low - first, last + 1 - high, high - low};
}

__device__ __forceinline__ float light_at(Frame frame, long long index) {
  return frame.decode[frame.wide ? ((const unsigned short*)frame.values)[index]
                                 : ((const unsigned char*)frame.values)[index]];
}

__device__ __forceinline__ float box_mean(
    Frame frame, int start, int step, int pitch, Span xs, Span ys) {
  float total = 0;
  for (int y = ys.first; y <= ys.last; ++y) {
    long long index = start + (long long)y * pitch + xs.first * step;
    float light = light_at(frame, index), line = light * (1 - xs.before);
    for (int x = xs.first; x < xs.last; ++x) {
      light = light_at(frame, index += step);
      line += light;
    }
    const float weight = 1 - (y == ys.first ? ys.before : 0) - (y == ys.last ? ys.after : 0);
    total += weight * (line - light * xs.after);
  }
  return total / (xs.length * ys.length);
}

__device__ __forceinline__ Between between_cells(float place_px, float cell_px, int count) {
  const float place = fminf(fmaxf(place_px / cell_px - 0.5f, 0.0f), count - 1.0f);
  const int low = (int)place;
  return {low, min(low + 1, count - 1), place - low};
}

__device__ __forceinline__ float blend(const float* cells, int columns, Between y, Between x) {
  const float *top = cells + 6 * y.low * columns, *bottom = cells + 6 * y.high * columns;
  const float upper = top[6 * x.low] * (1 - x.share) + top[6 * x.high] * x.share;
  const float lower = bottom[6 * x.low] * (1 - x.share) + bottom[6 * x.high] * x.share;
  return upper * (1 - y.share) + lower * y.share;
}

extern "C" __global__ void sample_tile(
    const void* values, const float* p, const float* decode, const float* cells,
    const unsigned char* encode, unsigned char* tile, int wide, int height, int width,
    int channels, int cell_rows, int cell_columns, int top_level, int tile_width) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y;
  if (column >= tile_width) return;
  const Frame frame = {values, wide, decode};
  const float u = column + 0.5f, v = row + 0.5f;
  const float x = p[CORNER] + u * p[ACROSS] + v * p[DOWN];
  const float y = p[CORNER + 1] + u * p[ACROSS + 1] + v * p[DOWN + 1];
  float light[3] = {0, 0, 0};
  if (channels == 1) {
    for (int site = 0; site < 4; ++site) {
      const int dx = site & 1, dy = site >> 1;
      const Span xs = span((x - dx + 0.5f) / 2, p[HALF] / 2, width / 2);
      const Span ys = span((y - dy + 0.5f) / 2, p[HALF + 1] / 2, height / 2);
      light[(int)p[SITES + site]] += box_mean(frame, dy * width + dx, 2, 2 * width, xs, ys);
    }
    light[1] /= 2;
  } else {
    const Span xs = span(x, p[HALF], width), ys = span(y, p[HALF + 1], height);
    for (int c = 0; c < 3; ++c) light[c] = box_mean(frame, c, channels, width * channels, xs, ys);
  }
  const Between rows = between_cells(y, p[CELL], cell_rows);
  const Between columns = between_cells(x, p[CELL], cell_columns);
  for (int c = 0; c < 3; ++c) {
    const float dark = blend(cells + c, cell_columns, rows, columns);
    const float flat = blend(cells + 3 + c, cell_columns, rows, columns);
    const float even = (light[c] - dark - p[FLARE]) * p[GAIN + c] * flat - p[BLACK + c];
    light[c] = p[EXPONENT] == 1 ? even : powf(fmaxf(even, 0.0f), p[EXPONENT]);
  }
  for (int c = 0; c < 3; ++c) {
    const float* m = p + MATRIX + 3 * c;
    const float linear = m[0] * light[0] + m[1] * light[1] + m[2] * light[2];
    const float level = linear > 0 ? fminf(linear, 1.0f) : 0;
    tile[3 * (row * tile_width + column) + c] = encode[(int)(level * top_level + 0.5f)];
  }
}
