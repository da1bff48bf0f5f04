
// The filtering pass, the twin of filtering_cpu.py. A thread per cell keeps its sums in registers.

#define FILTERS 6

extern "C" __global__ void filter_cells(
    const float* plane, const unsigned char* valid, const float* filters, float* energies,
    int height, int width, int cell_px, int rows, int columns) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y;
  if (column >= columns) return;
  float dark[FILTERS] = {0}, bright[FILTERS] = {0}, covered = 0;
  for (int y = 2 + row * cell_px; y < min(2 + (row + 1) * cell_px, height - 2); ++y) {
    for (int x = 2 + column * cell_px; x < min(2 + (column + 1) * cell_px, width - 2); ++x) {
      const long long at = (long long)y * width + x;
      const float weight = valid[at] / (255.f * cell_px * cell_px);
      covered += weight;
      float pairs[13];
#pragma unroll
      for (int tap = 0; tap < 13; ++tap) {
        const int away = (tap / 5 - 2) * width + tap % 5 - 2;
        pairs[tap] = plane[at + away] + plane[at - away];
      }
#pragma unroll
      for (int index = 0; index < FILTERS; ++index) {
        float response = filters[14 * index + 13];
#pragma unroll
        for (int tap = 0; tap < 13; ++tap) response += filters[14 * index + tap] * pairs[tap];
        dark[index] += fminf(response, 0.f) * response * weight;
        bright[index] += fmaxf(response, 0.f) * response * weight;
      }
    }
  }
#pragma unroll
  for (int index = 0; index < FILTERS; ++index) {
    energies[(2 * index * rows + row) * columns + column] = dark[index];
    energies[((2 * index + 1) * rows + row) * columns + column] = bright[index];
  }
  energies[(2 * FILTERS * rows + row) * columns + column] = covered;
}
