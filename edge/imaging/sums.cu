// The reduction's CUDA kernels. Two passes need no atomics, so the result is repeatable.

__device__ __forceinline__ float decode_srgb(float value) {
  return value > 0.04045f ? __powf((value + 0.055f) / 1.055f, 2.4f) : value / 12.92f;
}

// A thread per value of a line and row of cells, so that neighbours read neighbouring bytes.
// `strips` holds, per row of cells: even lines' light, odd lines' light, clipped counts.
extern "C" __global__ void sum_down(
    const void* frame, float* strips, float scale, int wide, int pitch, int length, int height,
    int cell_px, int rows, int clip_level, int srgb) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y;
  if (x >= length) return;
  const int end = row == rows - 1 ? height : (row + 1) * cell_px;
  float even = 0, odd = 0, clipped = 0;
#pragma unroll 8
  for (int y = row * cell_px; y < end; ++y) {
    const long long at = (long long)y * pitch + x;
    const int value = wide ? ((const unsigned short*)frame)[at] : ((const unsigned char*)frame)[at];
    const float light = srgb ? decode_srgb(value * scale) : value * scale;
    if (y & 1) odd += light; else even += light;
    clipped += value >= clip_level;
  }
  float* strip = strips + 3 * row * length;
  strip[x] = even;
  strip[length + x] = odd;
  strip[2 * length + x] = clipped;
}

// A thread per cell.
extern "C" __global__ void sum_across(
    const float* strips, float* sums, int length, int cell_px, int columns, int channels) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y;
  if (column >= columns) return;
  const bool bayer = channels == 1;
  const int period = bayer ? 2 : channels;
  const int start = column * cell_px * channels;
  const int stop = column == columns - 1 ? length : start + cell_px * channels;
  const float* strip = strips + 3 * row * length;
  float* cell = sums + 5 * (row * columns + column);
  float clipped = 0;
  for (int site = 0; site < min(period, 3); ++site) {
    float even = 0, odd = 0;
    for (int x = start + site; x < stop; x += period) {
      even += strip[x];
      odd += strip[length + x];
      clipped += strip[2 * length + x];
    }
    cell[site] = bayer ? even : even + odd;
    cell[bayer ? site + 2 : 3] = bayer ? odd : 0;
  }
  cell[4] = clipped;
}
