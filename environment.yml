# From the top of the repository. The dependencies are listed once, in pyproject.toml.
name: postabs
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - torch==2.13.0
      - --editable .[notebooks]
