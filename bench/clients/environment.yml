# PyTorch comes from here so that pip does not fetch its CUDA wheels.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - nginx
  - pytorch-cpu=2
