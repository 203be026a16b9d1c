trainable: ./parabola
metric: height
mode: min
space:
  x: {type: int, low: 1, high: 5}
search: grid
